using System;
using UnityEngine;
using UnityEngine.Perception.Randomization.Parameters;
using UnityEngine.Perception.Randomization.Randomizers;

namespace Surgibridge
{
    /// <summary>Places tools, joints, needle, thread and tissue. It must come before the other randomizers.</summary>
    [Serializable, AddRandomizerMenu("Surgibridge/Layout")]
    public class LayoutRandomizer : SurgicalRandomizer
    {
        [Tooltip("Where in the exported bank, from 0 to 1, a fixed batch takes each layout from.")]
        public FloatParameter placeInBank = Uniform(0, 1);

        protected override void OnIterationStart()
        {
            var name = Surgery.Layout?.name;
            if (name == null)
            {
                var bank = Surgery.Source.layouts;
                Surgery.Layout = bank[Mathf.Clamp((int)(placeInBank.Sample() * bank.Length), 0, bank.Length - 1)];
                name = $"{Surgery.Layout.name}_{Surgery.constants.randomSeed}_{Surgery.currentIteration}";
            }
            Surgery.stage.Show(new Kit(Surgery.Source.kit), Surgery.Layout);
            Surgery.Values.Merge(Surgery.Layout.values);
            Surgery.Values["name"] = name;
            Surgery.Values["layout"] = Surgery.Layout.name;
        }
    }
}
