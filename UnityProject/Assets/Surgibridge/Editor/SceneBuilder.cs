using System.IO;
using UnityEditor;
using UnityEditor.SceneManagement;
using UnityEngine;
using UnityEngine.Perception.GroundTruth;
using UnityEngine.Perception.GroundTruth.DataModel;
using UnityEngine.Rendering;
using UnityEngine.Rendering.HighDefinition;

namespace Surgibridge
{
    /// <summary>Builds the scene and its assets from the exported kit.</summary>
    public static class SceneBuilder
    {
        const string Folder = "Assets/Generated";
        public const string ScenePath = Folder + "/Surgery.unity";

        /// <summary>In batch mode: -executeMethod Surgibridge.SceneBuilder.Build</summary>
        [MenuItem("Surgibridge/Build Scene")]
        public static void Build()
        {
            if (!Application.isBatchMode && !UserAgrees())
                return;
            var kit = new Kit(SurgicalScenario.ExportedKit);
            var bank = kit.Bank();
            if (!AssetDatabase.IsValidFolder(Folder))
                AssetDatabase.CreateFolder("Assets", Path.GetFileName(Folder));
            var scene = EditorSceneManager.NewScene(NewSceneSetup.EmptyScene, NewSceneMode.Single);
            RenderingSetup.Configure();

            var stage = new GameObject("Stage").AddComponent<Stage>();
            RenderingSetup.MakeMaterials(stage);
            stage.surroundings = new GameObject("Surroundings").AddComponent<Volume>();
            stage.surroundings.isGlobal = true;
            stage.surroundings.sharedProfile = RenderingSetup.Profile();
            stage.lamp = MakeLamp();
            var camera = MakeCamera(bank.capture);
            stage.lens = camera.GetComponent<Camera>();
            stage.Show(kit, bank.layouts[0]);

            var scenario = new GameObject("Scenario").AddComponent<SurgicalScenario>();
            scenario.stage = stage;
            scenario.perceptionCamera = camera;
            scenario.AddRandomizer(new LayoutRandomizer());
            scenario.AddRandomizer(new CameraRandomizer());
            scenario.AddRandomizer(new LightRandomizer());
            scenario.AddRandomizer(new MaterialRandomizer());
            scenario.AddRandomizer(new TextureRandomizer());

            EditorSceneManager.SaveScene(scene, ScenePath);
            EditorBuildSettings.scenes = new[] { new EditorBuildSettingsScene(ScenePath, true) };
            AssetDatabase.SaveAssets();
        }

        static bool UserAgrees() => EditorSceneManager.SaveCurrentModifiedScenesIfUserWantsTo() && (!File.Exists(ScenePath)
            || EditorUtility.DisplayDialog("Build the scene again?", $"Your changes in {Folder} will be lost.", "Build", "Cancel"));

        internal static T Saved<T>(T asset, string name) where T : Object
        {
            AssetDatabase.CreateAsset(asset, $"{Folder}/{name}");
            return asset;
        }

        static HDAdditionalLightData MakeLamp()
        {
            var lamp = new GameObject("Lamp").AddHDLight(HDLightTypeAndShape.ConeSpot);
            lamp.GetComponent<Light>().useColorTemperature = false;
            lamp.SetRange(2);
            lamp.shapeRadius = 0.002f;
            lamp.EnableShadows(true);
            lamp.SetShadowResolution(2048);
            lamp.SetShadowResolutionOverride(true);
            lamp.shadowNearPlane = 0.01f;
            return lamp;
        }

        static PerceptionCamera MakeCamera(CaptureSettings capture)
        {
            var node = new GameObject("Endoscope");
            node.SetActive(false);  // The scenario switches it on once it knows the frame size and the classes.
            var lens = node.AddComponent<Camera>();
            lens.nearClipPlane = 0.003f;
            lens.farClipPlane = 2;
            node.AddComponent<HDAdditionalCameraData>().antialiasing = HDAdditionalCameraData.AntialiasingMode.SubpixelMorphologicalAntiAliasing;
            var camera = node.AddComponent<PerceptionCamera>();
            camera.captureTriggerMode = CaptureTriggerMode.Manual;
            Labelers.Add(camera, Saved(Labelers.Config(capture.parts), "Parts.asset"), Saved(Labelers.Config(capture.types), "Types.asset"));
            return camera;
        }
    }
}
