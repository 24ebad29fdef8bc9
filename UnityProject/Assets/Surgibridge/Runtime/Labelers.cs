using System.Linq;
using UnityEngine;
using UnityEngine.Experimental.Rendering;
using UnityEngine.Perception.GroundTruth;
using UnityEngine.Perception.GroundTruth.Labelers;
using UnityEngine.Perception.GroundTruth.LabelManagement;

namespace Surgibridge
{
    /// <summary>The labelers that give both label views from one render.</summary>
    public static class Labelers
    {
        public static IdLabelConfig Config(string[] names)
        {
            var config = ScriptableObject.CreateInstance<IdLabelConfig>();
            config.Init(names.Select((name, index) => new IdLabelEntry { label = name, id = index + 1 }));
            return config;
        }

        public static void Add(PerceptionCamera camera, IdLabelConfig parts, IdLabelConfig types)
        {
            camera.AddLabeler(new BoundingBox2DLabeler(parts) { annotationId = "boxes" });
            camera.AddLabeler(new InstanceSegmentationLabeler(parts) { annotationId = "parts" });
            camera.AddLabeler(new InstanceSegmentationLabeler(types) { annotationId = "types" });
            // It says which tool a part belongs to. Its config must know all that has pixels, or stale entries remain.
            camera.AddLabeler(new RenderedObjectInfoLabeler(parts));
            camera.AddLabeler(new DepthLabeler { annotationId = "depth", enabled = false });
        }

        /// <summary>Set the size and the classes, and switch the camera on. Perception reads them only once.</summary>
        public static void Start(PerceptionCamera camera, CaptureSettings settings)
        {
            IdLabelConfig parts = Config(settings.parts), types = Config(settings.types);
            foreach (var labeler in camera.labelers)
            {
                if (labeler is BoundingBox2DLabeler boxes)
                    boxes.idLabelConfig = parts;
                else if (labeler is InstanceSegmentationLabeler masks)
                    masks.idLabelConfig = masks.annotationId == "types" ? types : parts;
                else if (labeler is RenderedObjectInfoLabeler info)
                    info.idLabelConfig = parts;
                else if (labeler is DepthLabeler)
                    labeler.enabled |= settings.depth;
            }
            // With a texture of its own, the frames have that size whatever the window's.
            camera.GetComponent<Camera>().targetTexture =
                new RenderTexture(settings.width, settings.height, 32, GraphicsFormat.R8G8B8A8_SRGB);
            camera.gameObject.SetActive(true);
        }
    }
}
