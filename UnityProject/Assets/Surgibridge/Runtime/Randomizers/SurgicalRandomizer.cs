using System;
using UnityEngine.Perception.Randomization.Parameters;
using UnityEngine.Perception.Randomization.Randomizers;
using UnityEngine.Perception.Randomization.Samplers;

namespace Surgibridge
{
    [Serializable]
    public abstract class SurgicalRandomizer : Randomizer
    {
        protected SurgicalScenario Surgery => (SurgicalScenario)scenario;

        protected static FloatParameter Uniform(float least, float most) =>
            new FloatParameter { value = new UniformSampler(least, most) };

        /// <summary>Sample a parameter, and record the value with the frame.</summary>
        protected float Draw(string name, FloatParameter parameter)
        {
            var value = parameter.Sample();
            Surgery.Values[name] = value;
            return value;
        }
    }
}
