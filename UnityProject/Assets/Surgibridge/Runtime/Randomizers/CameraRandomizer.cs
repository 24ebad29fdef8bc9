using System;
using UnityEngine;
using UnityEngine.Perception.Randomization.Parameters;
using UnityEngine.Perception.Randomization.Randomizers;

namespace Surgibridge
{
    [Serializable, AddRandomizerMenu("Surgibridge/Camera")]
    public class CameraRandomizer : SurgicalRandomizer
    {
        [Tooltip("Below 1 the view is wider than the layout was checked for, and may show the end of a shaft.")]
        public FloatParameter zoom = Uniform(1, 1.15f);
        [Tooltip("Degrees.")]
        public FloatParameter roll = Uniform(-5, 5);

        protected override void OnIterationStart()
        {
            var lens = Surgery.stage.lens;
            lens.fieldOfView /= Draw("unity_zoom", zoom);
            lens.transform.Rotate(0, 0, Draw("unity_roll", roll), Space.Self);
        }
    }
}
