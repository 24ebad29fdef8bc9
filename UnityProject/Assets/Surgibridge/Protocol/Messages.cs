using System.IO;
using Newtonsoft.Json;
using Newtonsoft.Json.Linq;

namespace Surgibridge
{
    // Python writes these in Unity's own terms: metres, left-handed axes with y up, and linear colours.

    public class Request
    {
        public const int Version = 1;

        public int version;
        public string id, kit, output;
        public CaptureSettings capture;
        public Layout[] layouts;

        public static Request Parse(string json)
        {
            var content = JObject.Parse(json);
            if ((int?)content["version"] != Version)
                throw new InvalidDataException(
                    $"The request has version {content["version"]}, and this build reads {Version}. Run: bridge unity build");
            var request = content.ToObject<Request>();
            if (request.capture == null || request.layouts == null || request.layouts.Length == 0)
                throw new InvalidDataException("The request has no capture settings or no layouts.");
            return request;
        }
    }

    /// <summary>What Perception fixes when it starts, and so cannot differ between the requests to one player.</summary>
    public class CaptureSettings
    {
        public int width, height;
        public bool depth;
        public string[] parts, types;

        public bool SameAs(CaptureSettings other) => JsonConvert.SerializeObject(this) == JsonConvert.SerializeObject(other);
    }

    public class Layout
    {
        public string name;
        public uint seed;
        public CameraPose camera;
        public Lamp light;
        public LabelledObject[] objects;
        public Body[] bodies;
        public JObject values;
    }

    public class Placement
    {
        public float[] position, rotation;
    }

    public class CameraPose : Placement
    {
        public float verticalFieldOfView;
    }

    public class Lamp
    {
        public float[] position, colour, surroundings;
        public float reach, focus, ambient;
    }

    public class LabelledObject
    {
        public string label, toolType;
        public int tool;  // 0 if it is no part of a tool.
    }

    public class Body : Placement
    {
        public string mesh;  // A name in the kit, unless the mesh is this body's own.
        public MeshData ownMesh;
        public int owner;  // A place in Layout.objects, counted from 1, or 0 for background.
        public bool labelsOnly;
        public Surface[] surfaces;  // One for each submesh.
    }

    public class Surface
    {
        public float[] colour;
        public float metallic, smoothness;
        public string texture;  // A name in the kit, for tissue and drapes.
    }

    /// <summary>Whole numbers, which compress well. Triangles are clockwise from the front.</summary>
    public class MeshData
    {
        public const float VertexUnit = 1e-5f, NormalUnit = 1e-2f, UvUnit = 1e-4f;

        public int[] vertices, normals, uv;
        public int[][] submeshes;
    }
}
