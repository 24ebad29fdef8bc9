using System;
using System.Collections.Generic;
using System.Linq;
using UnityEngine;
using UnityEngine.Perception.GroundTruth.LabelManagement;
using UnityEngine.Rendering;
using UnityEngine.Rendering.HighDefinition;
using Object = UnityEngine.Object;

namespace Surgibridge
{
    /// <summary>Shows a layout. Python has resolved every pose, so nothing here decides one.</summary>
    public class Stage : MonoBehaviour
    {
        public const string BaseColour = "_BaseColor", Smoothness = "_Smoothness";
        public const string ColourMap = "_BaseColorMap", NormalMap = "_NormalMapOS";

        public Camera lens;
        public HDAdditionalLightData lamp;
        public Volume surroundings;
        public Material solid, textured, labelsOnly;

        /// <summary>The materials of the layout on show, for the randomizers to vary.</summary>
        public readonly List<Material> solids = new List<Material>(), tissues = new List<Material>();

        readonly List<Object> ownedByLayout = new List<Object>();
        readonly Dictionary<string, Object> loaded = new Dictionary<string, Object>();
        Kit kit;

        public void Show(Kit from, Layout layout)
        {
            Clear(from.folder != kit?.folder);
            kit = from;
            Conversions.Place(lens.transform, layout.camera);
            lens.fieldOfView = layout.camera.verticalFieldOfView;
            Illuminate(layout.light, 1, Color.white);

            // A pixel belongs to its nearest labelled ancestor, so parts have the pixels and a tool has the parts.
            var tools = layout.objects.Where(one => one.tool > 0).GroupBy(one => one.tool)
                .ToDictionary(parts => parts.Key, parts => Labelled(transform, parts.First().toolType));
            var owners = layout.objects
                .Select(one => one.tool > 0 ? Labelled(tools[one.tool], one.label, one.toolType) : Labelled(transform, one.label))
                .Prepend(transform).ToArray();
            foreach (var body in layout.bodies)
                Add(body, owners[body.owner]);
        }

        public void Illuminate(Lamp light, float gain, Color tint)
        {
            var colour = Conversions.Linear(light.colour) * tint;
            lamp.transform.SetPositionAndRotation(Conversions.Point(light.position), lens.transform.rotation);
            lamp.SetSpotAngle(170, 100 / (1 + light.focus));
            lamp.GetComponent<Light>().color = (colour / colour.maxColorComponent).gamma;
            // At a fixed exposure of 0, a matt surface at `reach` then shows its own colour times the lamp's.
            lamp.SetIntensity(gain * colour.maxColorComponent * 1.2f * Mathf.PI * light.reach * light.reach, LightUnit.Candela);
            if (Application.isPlaying && surroundings.profile.TryGet<GradientSky>(out var sky))
            {
                sky.top.Override(colour * light.ambient);
                sky.middle.Override(colour * Conversions.Linear(light.surroundings) * 0.4f);
                sky.bottom.Override(colour * Conversions.Linear(light.surroundings));
            }
        }

        void Clear(bool kitToo)
        {
            // At once, so that nothing of the last layout is captured with this one.
            while (transform.childCount > 0)
                DestroyImmediate(transform.GetChild(0).gameObject);
            ownedByLayout.ForEach(DestroyImmediate);
            ownedByLayout.Clear();
            solids.Clear();
            tissues.Clear();
            if (!kitToo)
                return;
            loaded.Values.ToList().ForEach(DestroyImmediate);
            loaded.Clear();
        }

        static Transform Labelled(Transform parent, params string[] labels)
        {
            var node = new GameObject(labels[0]);
            node.transform.SetParent(parent, false);
            node.AddComponent<Labeling>().labels.AddRange(labels);
            return node.transform;
        }

        void Add(Body body, Transform owner)
        {
            var node = new GameObject(body.mesh ?? "strand");
            node.transform.SetParent(owner, false);
            Conversions.Place(node.transform, body);
            node.AddComponent<MeshFilter>().sharedMesh = body.ownMesh != null
                ? Owned(Conversions.ToMesh(body.ownMesh))
                : Loaded(body.mesh, () => Conversions.ToMesh(kit.Mesh(body.mesh)));
            var renderer = node.AddComponent<MeshRenderer>();
            renderer.sharedMaterials = body.surfaces.Select(surface => body.labelsOnly ? labelsOnly : MaterialOf(surface)).ToArray();
            renderer.shadowCastingMode = body.labelsOnly ? ShadowCastingMode.Off : ShadowCastingMode.On;
        }

        Material MaterialOf(Surface surface)
        {
            var name = surface.texture;
            var material = Owned(new Material(name == null ? solid : textured));
            material.SetColor(BaseColour, Conversions.Linear(surface.colour).gamma);
            material.SetFloat("_Metallic", surface.metallic);
            material.SetFloat(Smoothness, surface.smoothness);
            if (name != null)
            {
                material.SetTexture(ColourMap, Loaded(name + " colours", () => Conversions.ToTexture(kit.Colours(name), false)));
                material.SetTexture(NormalMap, Loaded(name + " normals", () => Conversions.ToTexture(kit.Normals(name), true)));
            }
            (name == null ? solids : tissues).Add(material);
            return material;
        }

        T Owned<T>(T made) where T : Object
        {
            ownedByLayout.Add(made);
            return made;
        }

        T Loaded<T>(string key, Func<T> load) where T : Object =>
            (T)(loaded.TryGetValue(key, out var found) ? found : loaded[key] = load());
    }
}
