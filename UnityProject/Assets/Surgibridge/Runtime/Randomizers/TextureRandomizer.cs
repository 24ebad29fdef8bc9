using System;
using UnityEngine;
using UnityEngine.Perception.Randomization.Parameters;
using UnityEngine.Perception.Randomization.Randomizers;

namespace Surgibridge
{
    [Serializable, AddRandomizerMenu("Surgibridge/Texture")]
    public class TextureRandomizer : SurgicalRandomizer
    {
        [Tooltip("Pictures of your own for the tissue. Frames that use one are marked as possibly real.")]
        public Texture2D[] textures = new Texture2D[0];
        [Tooltip("From 0 to 1 this picks one of the pictures. Above 1, the tissue keeps its own.")]
        public FloatParameter choice = Uniform(0, 2);
        public FloatParameter green = Uniform(0.92f, 1.05f), blue = Uniform(0.92f, 1.05f);

        protected override void OnIterationStart()
        {
            var tint = new Color(1, Draw("unity_green", green), Draw("unity_blue", blue));
            Surgery.stage.tissues.ForEach(material => material.SetColor(Stage.BaseColour, material.GetColor(Stage.BaseColour) * tint));
            var index = Mathf.FloorToInt(choice.Sample() * textures.Length);
            if (index < 0 || index >= textures.Length)
                return;
            Surgery.stage.tissues[0].SetTexture(Stage.ColourMap, textures[index]);
            Surgery.Values["own_textures"] = true;
        }
    }
}
