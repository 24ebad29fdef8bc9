using System;
using System.Buffers.Binary;
using System.Collections.Generic;
using System.IO;
using System.IO.Compression;
using System.Linq;
using System.Numerics;
using System.Text;
using Surgibridge;

// Draws by Unity's rules: x right, y up and z forward, rows from the bottom, and only clockwise triangles.
class Canvas
{
    const float Near = 0.003f;
    static readonly Dictionary<string, MeshData> Meshes = new Dictionary<string, MeshData>();

    public readonly int[] owners;
    public readonly byte[][] colours;
    readonly float[] nearness;
    readonly int width, height;

    public Canvas(int width, int height)
    {
        (this.width, this.height) = (width, height);
        (owners, nearness) = (new int[width * height], new float[width * height]);
        colours = Enumerable.Repeat(new byte[] { 0, 0, 0, 255 }, width * height).ToArray();
    }

    static Quaternion Turn(Placement place) => new Quaternion(place.rotation[0], place.rotation[1], place.rotation[2], place.rotation[3]);

    public void Draw(Kit kit, Layout layout)
    {
        var focal = height / 2 / MathF.Tan(layout.camera.verticalFieldOfView * MathF.PI / 360);
        foreach (var body in layout.bodies)
        {
            var mesh = body.ownMesh ?? (Meshes.TryGetValue(body.mesh, out var known) ? known : Meshes[body.mesh] = kit.Mesh(body.mesh));
            var points = mesh.vertices.Chunk(3)
                .Select(v => Vector3.Transform(MeshData.VertexUnit * new Vector3(v[0], v[1], v[2]), Turn(body)) + new Vector3(body.position))
                .Select(world => Vector3.Transform(world - new Vector3(layout.camera.position), Quaternion.Inverse(Turn(layout.camera)))).ToArray();
            foreach (var (triangles, surface) in mesh.submeshes.Zip(body.surfaces))
            {
                var albedo = new Vector3(surface.colour) * (surface.texture == null ? Vector3.One : new Vector3(0.5f, 0.12f, 0.12f));
                if (surface.texture != null && (kit.Colours(surface.texture)[0] != 0xFF || kit.Normals(surface.texture)[0] != 0xFF))
                    throw new InvalidDataException("A texture is no JPEG.");
                for (var at = 0; at < triangles.Length; at += 3)
                {
                    Vector3 a = points[triangles[at]], b = points[triangles[at + 1]], c = points[triangles[at + 2]];
                    var facing = -Vector3.Dot(Vector3.Normalize(Vector3.Cross(b - a, c - a)), Vector3.Normalize(a));
                    if (!(facing > 0))
                        continue;
                    var shade = 255 * Vector3.SquareRoot(Vector3.Min(albedo * (0.4f + 0.6f * facing), Vector3.One));
                    var corners = Clipped(a, b, c).Select(p => new Vector3(width / 2f + focal * p.X / p.Z, height / 2f + focal * p.Y / p.Z, 1 / p.Z)).ToArray();
                    for (var last = 2; last < corners.Length; last++)
                        Fill(corners[0], corners[last - 1], corners[last], body, new[] { (byte)shade.X, (byte)shade.Y, (byte)shade.Z, (byte)255 });
                }
            }
        }
    }

    static IEnumerable<Vector3> Clipped(params Vector3[] corners)
    {
        for (var index = 0; index < 3; index++)
        {
            Vector3 from = corners[index], to = corners[(index + 1) % 3];
            if (from.Z >= Near)
                yield return from;
            if (from.Z >= Near != to.Z >= Near)
                yield return Vector3.Lerp(from, to, (Near - from.Z) / (to.Z - from.Z));
        }
    }

    void Fill(Vector3 a, Vector3 b, Vector3 c, Body body, byte[] colour)
    {
        static double Side(Vector3 p, Vector3 q, double x, double y) => (q.X - p.X) * (y - p.Y) - (q.Y - p.Y) * (x - p.X);
        Vector3 low = Vector3.Min(a, Vector3.Min(b, c)), high = Vector3.Max(a, Vector3.Max(b, c));
        var area = Side(a, b, c.X, c.Y);
        for (var y = (int)Math.Max(low.Y, 0); y < Math.Min(high.Y, height); y++)
            for (var x = (int)Math.Max(low.X, 0); x < Math.Min(high.X, width); x++)
            {
                double u = Side(b, c, x + 0.5, y + 0.5) / area, v = Side(c, a, x + 0.5, y + 0.5) / area, w = 1 - u - v;
                var (at, near) = (y * width + x, (float)(u * a.Z + v * b.Z + w * c.Z));
                if (!(u >= 0 && v >= 0 && w >= 0 && near > nearness[at]))
                    continue;
                (nearness[at], owners[at]) = (near, body.owner);
                colours[at] = body.labelsOnly ? colours[at] : colour;
            }
    }

    public void Save(string path, Func<int, byte[]> pixel, bool upsideDown)
    {
        using var packed = new MemoryStream();
        using (var zip = new BufferedStream(new ZLibStream(packed, CompressionLevel.Fastest, true)))
            for (var row = 0; row < height; row++)
            {
                zip.WriteByte(0);
                for (var x = 0; x < width; x++)
                    zip.Write(pixel((upsideDown ? row : height - 1 - row) * width + x));
            }
        static byte[] Big(int value) => BitConverter.GetBytes(BinaryPrimitives.ReverseEndianness(value));
        static IEnumerable<byte> Chunk(string kind, IEnumerable<byte> data)
        {
            var (bytes, check) = (Encoding.ASCII.GetBytes(kind).Concat(data).ToArray(), ~0u);
            foreach (var value in bytes)
                for (var bit = 0; bit < 8; bit++)
                    check = (check >> 1) ^ (((check ^ (uint)(value >> bit)) & 1) * 0xEDB88320);
            return Big(bytes.Length - 4).Concat(bytes).Concat(Big((int)~check));
        }
        var header = Chunk("IHDR", Big(width).Concat(Big(height)).Concat(new byte[] { 8, 6, 0, 0, 0 }));
        File.WriteAllBytes(path, new byte[] { 137, 80, 78, 71, 13, 10, 26, 10 }.Concat(header).Concat(Chunk("IDAT", packed.ToArray())).Concat(Chunk("IEND", new byte[0])).ToArray());
    }
}
