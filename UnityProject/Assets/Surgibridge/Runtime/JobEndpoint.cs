using UnityEngine.Perception.GroundTruth.Consumers;

namespace Surgibridge
{
    /// <summary>Writes each request's frames into the folder that it names, and tells the server of each file.</summary>
    public class JobEndpoint : SoloEndpoint
    {
        readonly JobServer server;

        public JobEndpoint(JobServer server) => this.server = server;

        public override string currentPath => server.Current?.output ?? base.currentPath;

        // The last request's folder is gone by the time that Perception writes its closing files.
        public override string metadataPath => UnityEngine.Application.temporaryCachePath;

        public override void RegisterFile(string path) => server.FileWritten(path);
    }
}
