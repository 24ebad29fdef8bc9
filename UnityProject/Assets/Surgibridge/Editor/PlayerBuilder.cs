using System.IO;
using UnityEditor;
using UnityEditor.Build;
using UnityEditor.Build.Reporting;

namespace Surgibridge
{
    /// <summary>In batch mode: -executeMethod Surgibridge.PlayerBuilder.Linux, .Windows or .Mac</summary>
    public static class PlayerBuilder
    {
        [MenuItem("Surgibridge/Build Player/Linux")]
        public static void Linux() => Build(BuildTarget.StandaloneLinux64, "Builds/linux/Surgibridge.x86_64");

        [MenuItem("Surgibridge/Build Player/Windows")]
        public static void Windows() => Build(BuildTarget.StandaloneWindows64, "Builds/windows/Surgibridge.exe");

        [MenuItem("Surgibridge/Build Player/macOS")]
        public static void Mac() => Build(BuildTarget.StandaloneOSX, "Builds/mac/Surgibridge.app");

        static void Build(BuildTarget target, string path)
        {
            if (!File.Exists(SceneBuilder.ScenePath))  // A scene that is there may hold the user's own settings.
                SceneBuilder.Build();
            PlayerSettings.productName = "Surgibridge";
            var report = BuildPipeline.BuildPlayer(new[] { SceneBuilder.ScenePath }, path, target, BuildOptions.None);
            if (report.summary.result != BuildResult.Succeeded)
                throw new BuildFailedException($"The {target} player was not built. Is its module installed in Unity Hub?");
        }
    }
}
