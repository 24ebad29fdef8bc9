using System.Reflection;
using UnityEditor;
using UnityEditor.Rendering.HighDefinition;
using UnityEngine;
using UnityEngine.Rendering;
using UnityEngine.Rendering.HighDefinition;

namespace Surgibridge
{
    /// <summary>The project's HDRP settings, and the materials that a build must keep the shaders of.</summary>
    static class RenderingSetup
    {
        public static void Configure()
        {
            PlayerSettings.colorSpace = ColorSpace.Linear;
            PlayerSettings.runInBackground = true;
            PlayerSettings.fullScreenMode = FullScreenMode.Windowed;
            PlayerSettings.SetUseDefaultGraphicsAPIs(BuildTarget.StandaloneLinux64, false);
            PlayerSettings.SetGraphicsAPIs(BuildTarget.StandaloneLinux64, new[] { GraphicsDeviceType.Vulkan });
            EditorSettings.asyncShaderCompilation = false;  // Or the first frames show placeholder shaders.
            QualitySettings.vSyncCount = 0;

            var pipeline = SceneBuilder.Saved(ScriptableObject.CreateInstance<HDRenderPipelineAsset>(), "Pipeline.asset");
            var fields = new SerializedObject(pipeline);
            // Perception's labelers draw forward passes, which a deferred-only build leaves out.
            fields.FindProperty("m_RenderPipelineSettings.supportedLitShaderMode").intValue = (int)RenderPipelineSettings.SupportedLitShaderMode.Both;
            fields.ApplyModifiedPropertiesWithoutUndo();
            GraphicsSettings.defaultRenderPipeline = pipeline;
            // HDRP makes its global settings when it first draws, which in batch mode is never. The method is internal.
            typeof(HDRenderPipelineAsset).Assembly.GetType("UnityEngine.Rendering.HighDefinition.HDRenderPipelineGlobalSettings", true)
                .GetMethod("Ensure", BindingFlags.Static | BindingFlags.NonPublic).Invoke(null, new object[] { true });
        }

        public static VolumeProfile Profile()
        {
            var profile = SceneBuilder.Saved(ScriptableObject.CreateInstance<VolumeProfile>(), "Surroundings.asset");
            // Nothing may carry over from one frame to the next, since each is another scene.
            var exposure = profile.Add<Exposure>();
            exposure.mode.Override(ExposureMode.Fixed);
            exposure.fixedExposure.Override(0);
            profile.Add<MotionBlur>().intensity.Override(0);
            profile.Add<VisualEnvironment>().skyType.Override((int)SkyType.Gradient);
            var sky = profile.Add<GradientSky>();
            foreach (var band in new[] { sky.top, sky.middle, sky.bottom })
                band.Override(new Color(0.15f, 0.05f, 0.05f));
            profile.components.ForEach(component => AssetDatabase.AddObjectToAsset(component, profile));
            EditorUtility.SetDirty(profile);
            return profile;
        }

        public static void MakeMaterials(Stage stage)
        {
            stage.solid = Finished(new Material(Shader.Find("HDRP/Lit")), "Solid");

            var textured = new Material(Shader.Find("HDRP/Lit"));
            textured.SetFloat("_NormalMapSpace", 1);  // Object space. The map is set now, so that its keyword is on.
            textured.SetTexture(Stage.NormalMap, SceneBuilder.Saved(new Texture2D(4, 4), "Placeholder.asset"));
            stage.textured = Finished(textured, "Textured");

            // It adds black, so it cannot be seen; its alpha is 1, so the labelers draw it. It fills jaw windows.
            var unseen = new Material(Shader.Find("HDRP/Unlit"));
            unseen.SetColor("_UnlitColor", Color.black);
            unseen.SetFloat("_SurfaceType", 1);
            unseen.SetFloat("_BlendMode", 1);
            unseen.renderQueue = (int)RenderQueue.Transparent;
            stage.labelsOnly = Finished(unseen, "LabelsOnly");
        }

        static Material Finished(Material material, string name)
        {
            HDShaderUtils.ResetMaterialKeywords(material);
            return SceneBuilder.Saved(material, name + ".mat");
        }
    }
}
