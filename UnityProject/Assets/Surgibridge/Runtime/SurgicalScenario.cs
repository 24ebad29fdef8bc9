using System;
using System.IO;
using Newtonsoft.Json.Linq;
using UnityEngine;
using UnityEngine.Perception.GroundTruth;
using UnityEngine.Perception.GroundTruth.DataModel;
using UnityEngine.Perception.Randomization.Samplers;
using UnityEngine.Perception.Randomization.Scenarios;

namespace Surgibridge
{
    public enum Mode { FixedBatch, ServeJobFiles, ServeMLAgents }

    [Serializable]
    public class SurgicalConstants : ScenarioConstants
    {
        [Tooltip("How many frames a fixed batch has.")]
        public int frames = 100;
    }

    /// <summary>One capture an iteration: a fixed batch from the exported bank, or whatever Python asks for.</summary>
    [AddComponentMenu("Perception/Scenarios/Surgical Scenario")]
    public class SurgicalScenario : PerceptionScenario<SurgicalConstants>
    {
        const int WarmUpFrames = 10;  // HDRP's first frames are not yet lit.

        /// <summary>Set by the ML-Agents assembly, if that package is installed.</summary>
        public static Func<ITransport> agentsTransport;

        public static string ExportedKit => Path.Combine(Application.streamingAssetsPath, "Kit");

        [Tooltip("A player that Python starts always serves requests.")]
        public Mode mode;
        public Stage stage;
        public PerceptionCamera perceptionCamera;

        JobServer server;
        Request bank;
        MetricDefinition metric;
        int readyFrame = int.MaxValue;
        float nextOwnerCheck;

        public Request Source => server != null ? server.Current : bank;

        /// <summary>This iteration's layout. In a fixed batch it is null until the layout randomizer draws one.</summary>
        public Layout Layout { get; set; }

        /// <summary>This iteration's sampled values, to which each randomizer adds its own.</summary>
        public JObject Values { get; } = new JObject();

        bool HasWork => server == null || server.HasLayout;

        protected override bool isScenarioReadyToStart => base.isScenarioReadyToStart && Time.frameCount >= readyFrame;

        // An iteration stays open until there is more to do, since delaying one would write empty sequences.
        protected override bool isIterationComplete => currentIterationFrame > 0 && HasWork;

        protected override bool isScenarioComplete => server == null && currentIteration >= constants.frames;

        protected override void OnAwake()
        {
            Application.runInBackground = true;
            var jobs = Launch.Value(Launch.Jobs);
            var chosen = Launch.Value(Launch.AgentsPort) != null ? Mode.ServeMLAgents : jobs != null ? Mode.ServeJobFiles : mode;
            if (chosen == Mode.FixedBatch)
            {
                bank = new Kit(ExportedKit).Bank();
                bank.kit = ExportedKit;
                return;
            }
            if (chosen == Mode.ServeMLAgents && agentsTransport == null)
                throw new InvalidOperationException("Serving through ML-Agents needs the package com.unity.ml-agents.");
            jobs ??= Path.Combine(Application.dataPath, "..", "Library", "SurgibridgeJobs");
            server = new JobServer(chosen == Mode.ServeMLAgents ? agentsTransport() : new JobFiles(jobs));
            DatasetCapture.OverrideEndpoint(new JobEndpoint(server));
        }

        // Not OnUpdate, which does not run before the first request has started the scenario.
        void LateUpdate()
        {
            server?.Poll();
            Application.targetFrameRate = HasWork ? -1 : 60;
            if (Source != null && readyFrame == int.MaxValue)
            {
                stage.Show(new Kit(Source.kit), Source.layouts[0]);
                Labelers.Start(perceptionCamera, Source.capture);
                readyFrame = Time.frameCount + WarmUpFrames;
            }
            if (Time.realtimeSinceStartup < nextOwnerCheck)
                return;
            nextOwnerCheck = Time.realtimeSinceStartup + 1;
            if (Launch.OwnerHasGone())
                Quit();
        }

        protected override void OnStart()
        {
            base.OnStart();
            DatasetCapture.RegisterMetric(metric = new MetricDefinition("surgibridge.scene", "The values sampled for this frame."));
        }

        // A requested frame is seeded by its layout, so it is the same in any request and after any restart.
        protected override void ResetRandomStateOnIteration()
        {
            Layout = server?.NextLayout();
            SamplerState.randomState = SamplerUtility.IterateSeed(Layout?.seed ?? (uint)currentIteration, constants.randomSeed);
        }

        protected override void OnIterationStart()
        {
            base.OnIterationStart();
            Values.RemoveAll();
            perceptionCamera.RequestCapture();  // After the base call, which resets the timing of captures.
        }

        protected override void OnUpdate()
        {
            if (currentIterationFrame == 0)
                DatasetCapture.ReportMetric(metric, new GenericMetric(new JsonMessage((JObject)Values.DeepClone()), metric));
        }
    }
}
