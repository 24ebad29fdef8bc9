"""Ask Unity for frames, keep those that arrive whole, and ask again for the rest."""

import json
import shutil
import tempfile
import time
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path

from pybridge.engines.unity.kit import Kit
from pybridge.engines.unity.processes import Server
from pybridge.engines.unity.settings import UnitySettings
from pybridge.errors import BridgeError
from pybridge.files import parsing, read_json
from pybridge.formats import read_dataset
from pybridge.formats.solo_writer import SoloWriter
from pybridge.images import Size
from pybridge.parallel import batched
from pybridge.progress import log
from pybridge.sample import Frame, Sample
from pybridge.scene.assets import Assets
from pybridge.scene.layout import Layout

REQUEST_FRAMES = 50
POLL_SECONDS = 0.05
BLACK = 3


class UnityEngine:
    def __init__(self, assets: Assets, settings: UnitySettings) -> None:
        self.scene, self.settings = assets.scene, settings
        self.scratch = tempfile.TemporaryDirectory(prefix="surgibridge-", ignore_cleanup_errors=True)
        (kit := Path(self.scratch.name) / "kit").mkdir()
        self.kit, self.server = Kit(assets, kit), Server(settings, kit.parent)
        self.size: Size | None = None

    def render(self, layouts: Iterable[Layout], out: Path) -> Iterator[Layout]:
        count = 0
        for batch in batched(layouts, REQUEST_FRAMES):
            if self.size not in (None, batch[0].camera.size):  # Perception fixes the size when it starts.
                self.server.stop()
            self.size = batch[0].camera.size
            self._complete({layout.name: (count + place, layout) for place, layout in enumerate(batch)}, out)
            count += len(batch)
            yield from batch
        SoloWriter(out, self.scene).finish(count, "unity")

    def _complete(self, wanted: dict[str, tuple[int, Layout]], out: Path) -> None:
        failures = 0
        while wanted:
            before, spool = len(wanted), Path(self.scratch.name) / uuid.uuid4().hex
            spool.mkdir()
            trouble = self._ask([layout for _, layout in wanted.values()], spool)
            said = self.server.quote()
            if trouble:  # First, so that nothing is still being written.
                self.server.stop()
            damage = self._collect(spool, wanted, out)
            shutil.rmtree(spool, ignore_errors=True)
            if wanted:
                cause = trouble or (damage[0] if damage else "it answered, but captured nothing")
                failures = failures + 1 if len(wanted) == before else 0
                if failures > self.settings.retries:
                    raise BridgeError(f"Unity failed {failures} times in a row: {cause}. {said}")
                log.warning("Asking Unity again for %d frames: %s", len(wanted), cause)
                self.server.stop()

    def _ask(self, layouts: list[Layout], spool: Path) -> str:
        """Send a request and wait for its answer. Return what went wrong, if anything."""
        self.server.start()
        job = self.server.jobs / f"{time.time_ns()}-{spool.name}"
        request, answer = job.with_suffix(".request"), job.with_suffix(".answer")
        places = {"id": job.name, "kit": str(self.kit.folder), "output": str(spool)}
        job.write_text(json.dumps(self.kit.request(layouts) | places), "utf-8")
        job.rename(request)
        frames, last_change = 0, time.monotonic()
        try:
            while not answer.exists():
                if (written := len(list(spool.iterdir()))) > frames:
                    frames, last_change = written, time.monotonic()
                if fault := self.server.fault():
                    return fault
                if time.monotonic() - last_change > self.settings.patience:
                    return f"no frame came for {self.settings.patience:g} seconds"
                time.sleep(POLL_SECONDS)
            with parsing(answer, "as Unity's answer"):
                if error := read_json(answer)["error"]:
                    raise BridgeError(f"Unity refused the request: {error}")
            return ""
        finally:
            request.unlink(missing_ok=True)
            answer.unlink(missing_ok=True)

    def _collect(self, spool: Path, wanted: dict[str, tuple[int, Layout]], out: Path) -> list[str]:
        """Move the sound frames into `out`, and strike them from `wanted`. Return the faults of the rest."""

        def check(frame: Frame, sample: Sample) -> Frame:
            sample.require_masks()
            if sample.size != self.size:
                raise BridgeError(f"its frames are {sample.size[0]}x{sample.size[1]}, which is not the size asked for")
            if sample.read().max() <= BLACK:
                raise BridgeError("its frames are black, as happens without a GPU driver")
            return frame

        damage: list[str] = []
        if not any(spool.glob("*/*frame_data.json")):
            return damage
        try:
            frames = list(read_dataset(spool, need="masks").map(check, "Checking frames", damage))
        except BridgeError as error:
            return [str(error)]
        for frame in (frame for frame in frames if frame.name in wanted):
            sequence = wanted.pop(frame.name)[0]
            # A player numbers its sequences from its own start, and readers expect them from 0 without gaps.
            frame.source.write_text(json.dumps(read_json(frame.source) | {"sequence": sequence}), "utf-8")
            shutil.move(frame.source.parent, out / f"sequence.{sequence}")
        return damage

    def close(self) -> None:
        self.server.stop()
        self.scratch.cleanup()
