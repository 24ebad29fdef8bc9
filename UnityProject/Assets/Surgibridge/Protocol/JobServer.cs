using System;
using System.Collections.Generic;
using System.IO;
using Newtonsoft.Json;

namespace Surgibridge
{
    /// <summary>Hands out a request's layouts, and answers it only when the last of its frames is on disk.</summary>
    public class JobServer
    {
        readonly ITransport transport;
        readonly Queue<Layout> waiting = new Queue<Layout>();
        int unwritten;

        public JobServer(ITransport transport) => this.transport = transport;

        /// <summary>The request in hand, or the last one.</summary>
        public Request Current { get; private set; }

        public bool HasLayout => waiting.Count > 0;

        public Layout NextLayout() => waiting.Dequeue();

        public void Poll()
        {
            var text = transport.Receive();
            if (text == null)
                return;
            try
            {
                var request = Request.Parse(text);
                if (Current != null && !Current.capture.SameAs(request.capture))
                    throw new InvalidDataException(
                        "Capturing began with another frame size or other classes. Leave Play mode and enter it again.");
                Current = request;
            }
            catch (Exception error) when (error is JsonException || error is InvalidDataException)
            {
                Answer(error.Message);
                return;
            }
            foreach (var layout in Current.layouts)
                waiting.Enqueue(layout);
            unwritten = waiting.Count;
        }

        /// <summary>Perception writes a frame's JSON after its images, so that file completes the frame.</summary>
        public void FileWritten(string path)
        {
            if (path.EndsWith("frame_data.json", StringComparison.Ordinal) && unwritten > 0 && --unwritten == 0)
                Answer(null);
        }

        void Answer(string error) => transport.Send(JsonConvert.SerializeObject(new { error }));
    }
}
