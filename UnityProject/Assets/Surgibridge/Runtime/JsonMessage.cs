using System.Linq;
using Newtonsoft.Json.Linq;
using UnityEngine.Perception.GroundTruth.DataModel;

namespace Surgibridge
{
    /// <summary>Puts a frame's sampled values into a metric.</summary>
    class JsonMessage : IMessageProducer
    {
        readonly JObject content;

        public JsonMessage(JObject content) => this.content = content;

        public void ToMessage(IMessageBuilder builder)
        {
            foreach (var (key, value) in content.Properties().Select(entry => (entry.Name, entry.Value)))
            {
                if (value is JArray list && list.First is JObject)
                    foreach (var item in list)
                        new JsonMessage((JObject)item).ToMessage(builder.AddNestedMessageToVector(key));
                else if (value is JArray words)
                    builder.AddStringArray(key, words.Select(word => (string)word));
                else if (value.Type == JTokenType.Boolean)
                    builder.AddBool(key, (bool)value);
                else if (value.Type == JTokenType.String)
                    builder.AddString(key, (string)value);
                else
                    builder.AddDouble(key, (double)value);
            }
        }
    }
}
