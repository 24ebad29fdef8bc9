using System.IO;
using System.IO.Compression;
using Newtonsoft.Json;

namespace Surgibridge
{
    /// <summary>A folder of exported meshes and textures, and perhaps a bank of layouts.</summary>
    public class Kit
    {
        public readonly string folder;

        public Kit(string folder) => this.folder = folder;

        public MeshData Mesh(string name) => JsonConvert.DeserializeObject<MeshData>(Unzipped(name + ".json.gz"));

        public byte[] Colours(string name) => File.ReadAllBytes(Path.Combine(folder, name + ".colour.jpg"));

        public byte[] Normals(string name) => File.ReadAllBytes(Path.Combine(folder, name + ".normal.jpg"));

        public Request Bank() => Request.Parse(Unzipped("bank.json.gz"));

        string Unzipped(string name)
        {
            using var file = File.OpenRead(Path.Combine(folder, name));
            using var text = new StreamReader(new GZipStream(file, CompressionMode.Decompress));
            return text.ReadToEnd();
        }
    }
}
