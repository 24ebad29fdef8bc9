using System;
using System.Diagnostics;

namespace Surgibridge
{
    /// <summary>What the command line asks for.</summary>
    public static class Launch
    {
        public const string Jobs = "--surgibridge-jobs", Owner = "--surgibridge-owner", AgentsPort = "--mlagents-port";

        public static string Value(string option)
        {
            var words = Environment.GetCommandLineArgs();
            var index = Array.IndexOf(words, option);
            return index >= 0 && index + 1 < words.Length ? words[index + 1] : null;
        }

        /// <summary>Whether the process that started this one has ended, so that nobody is left to stop it.</summary>
        public static bool OwnerHasGone()
        {
            if (!int.TryParse(Value(Owner), out var id))
                return false;
            try
            {
                using var owner = Process.GetProcessById(id);
                return owner.HasExited;
            }
            catch (ArgumentException)
            {
                return true;
            }
        }
    }
}
