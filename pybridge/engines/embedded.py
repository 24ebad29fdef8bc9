"""The embedded engine: OpenGL draws on this thread while others write the files."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from pybridge.engines.rasteriser import Picture, Rasteriser
from pybridge.formats.solo_writer import Rendered, SoloWriter
from pybridge.parallel import cores, imap
from pybridge.scene.assets import Assets
from pybridge.scene.layout import Layout


class EmbeddedEngine:
    def __init__(self, assets: Assets, workers: int | None = None) -> None:
        self.scene, self.workers = assets.scene, workers or min(cores(), 8)
        self.rasteriser = Rasteriser(assets)

    def render(self, layouts: Iterable[Layout], out: Path) -> Iterator[Layout]:
        writer = SoloWriter(out, self.scene)

        def write(job: tuple[int, Layout, Picture]) -> Layout:
            sequence, layout, picture = job
            colour, matte = (
                cv2.cvtColor(picture.colour, cv2.COLOR_RGBA2RGB),
                np.ascontiguousarray(picture.colour[..., 3]),
            )
            writer.write(sequence, layout, Rendered(colour, picture.ids, matte, picture.depth))
            return layout

        drawn = ((sequence, layout, self.rasteriser.draw(layout)) for sequence, layout in enumerate(layouts))
        count = 0
        for layout in imap(write, drawn, self.workers):
            count += 1
            yield layout
        writer.finish(count, "embedded")

    def close(self) -> None:
        self.rasteriser.close()
