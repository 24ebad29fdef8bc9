using System;
using System.Linq;
using System.Text;
using Unity.MLAgents;
using Unity.MLAgents.Actuators;
using Unity.MLAgents.Policies;
using Unity.MLAgents.SideChannels;
using UnityEngine;

[assembly: UnityEngine.Scripting.AlwaysLinkAssembly]

namespace Surgibridge
{
    /// <summary>The same requests and answers, over an ML-Agents side channel.</summary>
    public class AgentsTransport : ITransport
    {
        const float IdleSeconds = 0.05f, BusySeconds = 2;

        readonly RawBytesChannel channel = new RawBytesChannel(new Guid("7f3c1e52-9a64-4d0b-8b17-5e2d6c40a9f1"));
        Agent courier;
        bool busy;
        float nextExchange;

        [RuntimeInitializeOnLoadMethod(RuntimeInitializeLoadType.BeforeSceneLoad)]
        static void Offer() => SurgicalScenario.agentsTransport = () => new AgentsTransport();

        public string Receive()
        {
            // An exchange blocks the main thread, so while frames are being written it is only a heartbeat.
            if (Time.realtimeSinceStartup < nextExchange)
                return null;
            if (courier == null)
                Connect();
            courier.RequestDecision();  // Messages move only when an agent asks for a decision.
            Academy.Instance.EnvironmentStep();
            var message = channel.GetAndClearReceivedMessages().FirstOrDefault();
            busy |= message != null;
            nextExchange = Time.realtimeSinceStartup + (busy ? BusySeconds : IdleSeconds);
            return message == null ? null : Encoding.UTF8.GetString(message);
        }

        public void Send(string answer)
        {
            channel.SendRawBytes(Encoding.UTF8.GetBytes(answer));
            busy = false;
            nextExchange = 0;
        }

        void Connect()
        {
            SideChannelManager.RegisterSideChannel(channel);
            if (!Academy.Instance.IsCommunicatorOn)
                Debug.LogError("No Python process is listening. Start the bridge command first, and then press Play.");
            Academy.Instance.AutomaticSteppingEnabled = false;
            var node = new GameObject("Courier");
            var behaviour = node.AddComponent<BehaviorParameters>();
            behaviour.BehaviorName = "Surgibridge";
            behaviour.BrainParameters.VectorObservationSize = 0;
            behaviour.BrainParameters.ActionSpec = ActionSpec.MakeDiscrete(1);
            courier = node.AddComponent<Agent>();
        }
    }
}
