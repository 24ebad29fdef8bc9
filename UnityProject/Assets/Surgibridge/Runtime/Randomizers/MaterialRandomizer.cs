using System;
using UnityEngine;
using UnityEngine.Perception.Randomization.Parameters;
using UnityEngine.Perception.Randomization.Randomizers;

namespace Surgibridge
{
    [Serializable, AddRandomizerMenu("Surgibridge/Material")]
    public class MaterialRandomizer : SurgicalRandomizer
    {
        [Tooltip("Added to the smoothness of instruments, needles and props.")]
        public FloatParameter polish = Uniform(-0.1f, 0.1f);
        [Tooltip("Added to the smoothness of tissue and drapes.")]
        public FloatParameter wetness = Uniform(-0.1f, 0.05f);

        protected override void OnIterationStart()
        {
            float solids = Draw("unity_polish", polish), tissues = Draw("unity_wetness", wetness);
            Surgery.stage.solids.ForEach(material => Smoothen(material, solids));
            Surgery.stage.tissues.ForEach(material => Smoothen(material, tissues));
        }

        static void Smoothen(Material material, float change) =>
            material.SetFloat(Stage.Smoothness, Mathf.Clamp01(material.GetFloat(Stage.Smoothness) + change));
    }
}
