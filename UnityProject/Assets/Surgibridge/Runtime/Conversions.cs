using System;
using System.Linq;
using UnityEngine;
using UnityEngine.Rendering;

namespace Surgibridge
{
    static class Conversions
    {
        public static Vector3 Point(float[] xyz) => new Vector3(xyz[0], xyz[1], xyz[2]);

        public static Color Linear(float[] rgb) => new Color(rgb[0], rgb[1], rgb[2]);

        public static void Place(Transform transform, Placement place) => transform.SetPositionAndRotation(
            Point(place.position), new Quaternion(place.rotation[0], place.rotation[1], place.rotation[2], place.rotation[3]));

        public static Mesh ToMesh(MeshData data)
        {
            T[] Each<T>(Func<int, T> make) => Enumerable.Range(0, data.vertices.Length / 3).Select(make).ToArray();
            Vector3[] Triples(int[] all, float unit) => Each(i => unit * new Vector3(all[3 * i], all[3 * i + 1], all[3 * i + 2]));

            var mesh = new Mesh
            {
                indexFormat = IndexFormat.UInt32,
                vertices = Triples(data.vertices, MeshData.VertexUnit),
                normals = Triples(data.normals, MeshData.NormalUnit),
                subMeshCount = data.submeshes.Length,
            };
            if (data.uv != null)
                mesh.uv = Each(i => MeshData.UvUnit * new Vector2(data.uv[2 * i], data.uv[2 * i + 1]));
            for (var index = 0; index < data.submeshes.Length; index++)
                mesh.SetTriangles(data.submeshes[index], index);
            return mesh;
        }

        public static Texture2D ToTexture(byte[] file, bool linear)
        {
            var texture = new Texture2D(2, 2, TextureFormat.RGB24, true, linear) { anisoLevel = 8 };
            texture.LoadImage(file);
            return texture;
        }
    }
}
