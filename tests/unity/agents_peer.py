"""Unity's end of the ML-Agents protocol, on loopback. It passes each request on to the test player.

Usage: agents_peer.py TEST_PLAYER [the arguments of a Unity player]
"""

import os
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import grpc
from mlagents_envs.communicator_objects.unity_message_pb2 import UnityMessageProto
from mlagents_envs.communicator_objects.unity_to_external_pb2_grpc import UnityToExternalProtoStub

port, guid = sys.argv[sys.argv.index("--mlagents-port") + 1], uuid.UUID(os.environ["PEER_CHANNEL"]).bytes_le
jobs = Path(tempfile.mkdtemp(dir=Path(sys.argv[sys.argv.index("-logFile") + 1]).parent))
subprocess.Popen([sys.argv[1], "--surgibridge-jobs", jobs, "--surgibridge-owner", str(os.getpid())])
python = UnityToExternalProtoStub(grpc.insecure_channel(f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)]))

hello = UnityMessageProto(header={"status": 200})
hello.unity_output.rl_initialization_output.communication_version = "1.5.0"
python.Exchange(hello)
outgoing = b""
while True:
    message = UnityMessageProto(header={"status": 200})
    message.unity_output.rl_output.side_channel, outgoing = outgoing, b""
    if incoming := python.Exchange(message).unity_input.rl_input.side_channel:
        assert incoming[:16] == guid
        (jobs / "job").write_bytes(incoming[20:])
        (jobs / "job").rename(jobs / "job.request")
    if (answer := jobs / "job.answer").exists():
        outgoing = guid + len(answer.read_bytes()).to_bytes(4, "little") + answer.read_bytes()
        answer.unlink()
    time.sleep(0.02)
