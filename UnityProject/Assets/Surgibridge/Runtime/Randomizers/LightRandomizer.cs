using System;
using UnityEngine;
using UnityEngine.Perception.Randomization.Parameters;
using UnityEngine.Perception.Randomization.Randomizers;

namespace Surgibridge
{
    [Serializable, AddRandomizerMenu("Surgibridge/Light")]
    public class LightRandomizer : SurgicalRandomizer
    {
        public FloatParameter gain = Uniform(0.8f, 1.25f);
        public FloatParameter kelvin = Uniform(5500, 7500);

        protected override void OnIterationStart() => Surgery.stage.Illuminate(
            Surgery.Layout.light, Draw("unity_gain", gain), Mathf.CorrelatedColorTemperatureToRGB(Draw("unity_kelvin", kelvin)));
    }
}
