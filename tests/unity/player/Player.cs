using System;
using System.IO;
using System.Linq;
using System.Threading;
using Newtonsoft.Json;
using Newtonsoft.Json.Linq;
using Surgibridge;

// Stands where a Unity player would: the real protocol assembly, with a small rasteriser in place of the engine.
// PLAYER_FAULT names a way to fail. If PLAYER_FAULT_ONCE names a file, only the process that creates it fails.
static class Player
{
    const string Kind = "type.unity.com/unity.solo.";

    static void Main()
    {
        string fault = Environment.GetEnvironmentVariable("PLAYER_FAULT"), once = Environment.GetEnvironmentVariable("PLAYER_FAULT_ONCE");
        if (once != null && File.Exists(once))
            fault = null;
        else if (once != null)
            File.WriteAllText(once, "");
        void Log(string path, string line)
        {
            if (path != null)
                File.AppendAllText(path, line + "\n");
        }
        var journal = Environment.GetEnvironmentVariable("PLAYER_JOURNAL");
        Log(journal, $"started {Environment.ProcessId} {Environment.GetEnvironmentVariable("DISPLAY")}");
        Log(Launch.Value("-logFile"), $"Test player, fault: {fault}");

        var server = new JobServer(new JobFiles(Launch.Value(Launch.Jobs)));
        for (var sequence = 0; !Launch.OwnerHasGone();)
        {
            server.Poll();
            if (!server.HasLayout)
            {
                Thread.Sleep(10);
                continue;
            }
            if (sequence == 2 && fault == "crash" || fault == "crash at once")
                Environment.Exit(134);
            if (sequence == 2 && fault == "hang")
                Thread.Sleep(Timeout.Infinite);
            var layout = server.NextLayout();
            var folder = Directory.CreateDirectory(Path.Combine(server.Current.output, $"sequence.{sequence}")).FullName;
            var text = Capture(server.Current, layout, folder, fault, sequence);
            var path = Path.Combine(folder, "step0.frame_data.json");
            if (sequence == 2 && fault == "half a file")
            {
                File.WriteAllText(path, text.Substring(0, text.Length / 2));
                Environment.Exit(1);
            }
            File.WriteAllText(path, text);
            Log(journal, $"frame {layout.name}");
            server.FileWritten(path);
            sequence++;
        }
    }

    static string Capture(Request request, Layout layout, string folder, string fault, int sequence)
    {
        var canvas = new Canvas(request.capture.width, request.capture.height);
        canvas.Draw(new Kit(request.kit), layout);
        byte[] IdColour(int owner) => new[] { (byte)(owner * 9), (byte)0, (byte)0, (byte)255 };
        canvas.Save(Path.Combine(folder, "step0.camera.png"), at => fault == "black" ? IdColour(0) : canvas.colours[at], fault == "frames upside down");
        canvas.Save(Path.Combine(folder, "step0.camera.parts.png"), at => IdColour(canvas.owners[at]), false);

        var seen = canvas.owners.Where(owner => owner > 0).Distinct().OrderBy(owner => owner).Select(id => (id, one: layout.objects[id - 1])).ToArray();
        JObject Item(string kind, string id, object content)
        {
            var item = JObject.FromObject(content);
            item["@type"] = Kind + kind;
            item["id"] = id;
            return item;
        }
        JObject Masks(string id, string[] classes, Func<LabelledObject, string> name) => Item("InstanceSegmentationAnnotation", id, new
        {
            filename = "step0.camera.parts.png",
            instances = seen.Select(s => new { instanceId = s.id, labelId = Array.IndexOf(classes, name(s.one)) + 1, labelName = name(s.one), color = IdColour(s.id).Select(b => (int)b) }),
        });
        var annotations = new[] { Masks("parts", request.capture.parts, one => one.label), Masks("types", request.capture.types, one => one.toolType ?? one.label) };
        var parents = seen.Select(s => new { instanceId = s.id, parentInstanceId = s.one.tool > 0 ? 500 + s.one.tool : -1 });
        layout.values["name"] = layout.name;
        return JsonConvert.SerializeObject(new
        {
            sequence,
            captures = fault == "no captures" ? null : new[] { Item("RGBCamera", "camera", new { filename = "step0.camera.png", annotations }) },
            metrics = new[] { Item("RenderedObjectInfoMetric", "RenderedObjectInfo", new { values = parents }), Item("GenericMetric", "surgibridge.scene", new { values = new[] { layout.values } }) },
        });
    }
}
