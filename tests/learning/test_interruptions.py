"""However a run is interrupted, it ends as an undisturbed one does."""

import errno
import multiprocessing
import os
import random
import shutil
import sys
import threading
import time

import pytest
from distributed import Client, LocalCluster

from pipelines.loop.run import run


def same_result(folder, finished):
    names = ("verdicts.csv", "dataset/annotations/instances_train.json", "model/decoder.safetensors")
    return [name for name in names if (folder / name).read_bytes() != (finished.folder / name).read_bytes()] == []


@pytest.mark.skipif(sys.platform == "win32", reason="without a fork server, twenty starts of torch take too long")
def test_twenty_kills(finished, recipe, tmp_path):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pipelines.loop.run", "transformers.models.dinov2.modeling_dinov2"])
    settings, out, rng, kills = recipe(), tmp_path / "run", random.Random(0), 0

    def activity():
        return {name for folder in (out, out / "work") if folder.is_dir() for name in os.listdir(folder)}  # noqa: PTH208

    while kills < 20:
        before = activity()
        (process := context.Process(target=run, args=[settings], kwargs={"out": out})).start()
        # Every other kill comes after some stage has been completed, so that they spread over the whole run.
        while process.is_alive() and not {name for name in activity() - before if kills % 2 or name[0] != "."}:
            time.sleep(0.002)
        time.sleep(rng.uniform(0, 0.15))
        process.kill()
        process.join()
        assert process.exitcode == -9, "the run ended before the kills did"
        kills += 1
    run(settings, out=out)
    assert same_result(out, finished) and not list(out.glob("work/.partial-*"))


@pytest.mark.parametrize(
    "error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")], ids=["Ctrl-C", "full disk"]
)
def test_an_error_in_the_middle(finished, recipe, tmp_path, monkeypatch, error):
    def fail(*_):
        raise error

    out = shutil.copytree(
        finished.folder, tmp_path / "run", ignore=shutil.ignore_patterns("enhance-*", "gate-*", "dataset", "model")
    )
    with monkeypatch.context() as patch, pytest.raises(type(error)):
        patch.setattr("pipelines.enhance.chain.write_png", fail)
        run(recipe(), out=out)
    run(recipe(), out=out)
    assert same_result(out, finished)


def test_a_cluster_that_loses_a_worker(finished, recipe, tmp_path):
    out, quiet = (
        tmp_path / "run",
        {
            "dashboard_address": None,
            "worker_dashboard_address": None,
            "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        },
    )
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", local_directory=tmp_path, **quiet) as cluster,
        Client(cluster) as client,
    ):
        workers, killed = client.run(os.getpid), []

        def kill_a_busy_worker():
            while not list(out.glob("work/render-*")):
                time.sleep(0.01)
            while not (busy := [address for address, tasks in client.processing().items() if tasks]):
                time.sleep(0.01)
            os.kill(workers[busy[0]], 9)
            killed.append(busy[0])

        threading.Thread(target=kill_a_busy_worker, daemon=True).start()
        run(recipe(), out=out, scheduler=cluster.scheduler_address)
    assert killed and same_result(out, finished)
