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
        public CategoricalParameter<Texture2D> textures = new CategoricalParameter<Texture2D>();
        [Tooltip("One of the pictures is used when this falls below 0.5.")]
        public FloatParameter choice = Uniform(0, 1);
        public FloatParameter green = Uniform(0.92f, 1.05f), blue = Uniform(0.92f, 1.05f);

        protected override void OnIterationStart()
        {
            var tint = new Color(1, Draw("unity_green", green), Draw("unity_blue", blue));
            Surgery.stage.tissues.ForEach(material => material.SetColor(Stage.BaseColour, material.GetColor(Stage.BaseColour) * tint));
            if (textures.Count == 0 || choice.Sample() >= 0.5f)
                return;
            Surgery.stage.tissues[0].SetTexture(Stage.ColourMap, textures.Sample());
            Surgery.Values["own_textures"] = true;
        }
    }
}
