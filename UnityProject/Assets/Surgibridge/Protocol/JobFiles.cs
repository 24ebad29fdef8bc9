using System;
using System.IO;
using System.Linq;

namespace Surgibridge
{
    public interface ITransport
    {
        /// <summary>Called on every frame. Returns the next request's text, or null.</summary>
        string Receive();

        void Send(string answer);
    }

    /// <summary>Requests are ID.request files in a folder, and each is answered by ID.answer.</summary>
    public class JobFiles : ITransport
    {
        readonly string folder;
        string taken;
        DateTime lastBeat;

        public JobFiles(string folder) => this.folder = Directory.CreateDirectory(folder).FullName;

        public string Receive()
        {
            if ((DateTime.UtcNow - lastBeat).TotalSeconds > 1)
            {
                File.WriteAllText(Path.Combine(folder, "alive"), "");
                lastBeat = DateTime.UtcNow;
            }
            var next = taken == null ? Directory.GetFiles(folder, "*.request").OrderBy(path => path).FirstOrDefault() : null;
            if (next == null)
                return null;
            var claimed = Path.ChangeExtension(next, "taken");
            try
            {
                File.Move(next, claimed);
            }
            catch (IOException)
            {
                return null;  // Its sender withdrew it.
            }
            return File.ReadAllText(taken = claimed);
        }

        public void Send(string answer)
        {
            // By rename, so that the sender never reads half an answer.
            File.WriteAllText(taken, answer);
            File.Move(taken, Path.ChangeExtension(taken, "answer"));
            taken = null;
        }
    }
}
