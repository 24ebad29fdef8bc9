"""Carries job files over an ML-Agents side channel.

mlagents-envs needs an old protobuf, so this runs in an environment of its own and imports nothing of ours.
Usage: python sidecar.py JOBS_FOLDER PORT
"""

import os
import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
from mlagents_envs import rpc_communicator
from mlagents_envs.environment import UnityEnvironment
from mlagents_envs.side_channel.default_training_analytics_side_channel import DefaultTrainingAnalyticsSideChannel
from mlagents_envs.side_channel.raw_bytes_channel import RawBytesChannel

CHANNEL = uuid.UUID("7f3c1e52-9a64-4d0b-8b17-5e2d6c40a9f1")
PATIENCE = 24 * 3600  # The client decides when Unity has hung.


class LoopbackCommunicator(rpc_communicator.RpcCommunicator):
    """The stock server listens on every interface, without authentication, and shares its port."""

    def create_server(self) -> None:
        self.server = grpc.server(ThreadPoolExecutor(2), options=[("grpc.so_reuseport", 0)])
        self.unity_to_external = rpc_communicator.UnityToExternalServicerImplementation()
        rpc_communicator.add_UnityToExternalProtoServicer_to_server(self.unity_to_external, self.server)
        self.server.add_insecure_port(f"127.0.0.1:{self.port}")
        self.server.start()
        self.is_open = True
        print("listening", flush=True)


class LoopbackEnvironment(UnityEnvironment):
    _get_communicator = staticmethod(LoopbackCommunicator)


def end_with_owner() -> None:
    sys.stdin.read()
    os._exit(0)


def main(jobs: Path, port: int) -> None:
    threading.Thread(target=end_with_owner, daemon=True).start()
    DefaultTrainingAnalyticsSideChannel.environment_initialized = lambda _: None  # It reports use to Unity's analytics.
    channel = RawBytesChannel(CHANNEL)
    environment = LoopbackEnvironment(base_port=port, timeout_wait=PATIENCE, side_channels=[channel])
    environment.reset()
    taken = None
    while True:
        if taken is None and (request := min(jobs.glob("*.request"), default=None)):
            taken = request.rename(request.with_suffix(".taken"))
            channel.send_raw_data(bytearray(taken.read_bytes()))
        environment.step()  # It returns when Unity next asks for a decision.
        for answer in channel.get_and_clear_received_messages():
            assert taken
            taken.write_bytes(answer)
            taken.rename(taken.with_suffix(".answer"))
            taken = None


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
