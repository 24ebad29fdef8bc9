"""Unlabelled footage as users have it: videos, images, or nested folders of both."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from pybridge import video
from pybridge.errors import BridgeError
from pybridge.files import PathLike, walk
from pybridge.formats.reading import name_key, unique_stems
from pybridge.images import Size, digest, is_image, read_image, resize, shrink_to, size_of
from pybridge.parallel import imap
from pybridge.progress import track, warn_skipped

BLACK = 22  # Video black is 16, and compression adds noise.
MIN_CONTRAST = 4.0  # A frame whose grey levels spread less than this is blank.
MIN_FRAMES_FOR_BARS = 8
MIN_LEVELS = 24  # A picture with fewer is a mask.
MIN_CHANGE = 2.5  # Frames whose thumbnails differ by less than this are one picture.


def footage_files(path: PathLike) -> list[Path]:
    root = Path(path)
    if not root.exists():
        raise BridgeError(f"{root} does not exist.")
    files = [root] if root.is_file() else [folder / name for folder, names in walk(root) for name in names]
    # Masks are often kept beside the frames, and so may be a run or an enhancer that was made from them.
    masks = {file.parent for file in files if file.name.lower() == "values.json"}
    ours = {file.parent for file in files if file.name in ("run.json", "enhancer.json")} - {root}
    pictures = (file for file in files if is_image(file.name) or video.is_video(file.name))
    found = [file for file in pictures if file.parent not in masks and ours.isdisjoint(file.parents)]
    if not found:
        raise BridgeError(f"{root} holds no images or videos. Use PNG, JPEG, TIFF, MP4, MOV, AVI or MKV files.")
    return found


def content_box(pixels: np.ndarray) -> tuple[slice, slice]:
    """Return the rows and columns inside a frame's black borders."""
    step = max(min(pixels.shape[:2]) // 48, 1)

    def inside(lines: np.ndarray) -> slice:
        # The console writes into the borders too, so a line of the picture needs more than a few lit pixels. But a
        # border ends in a wholly dark line, which dark tissue with a tool across it does not have.
        shares = (lines.max(2) > BLACK).mean(1)
        lit, dark = np.flatnonzero(shares > 0.15), np.flatnonzero(shares == 0)
        if len(lit) <= len(lines) / 4:
            return slice(0, len(lines))
        return slice(int(dark[dark < lit[0]].max(initial=-1)) + 1, int(dark[dark > lit[-1]].min(initial=len(lines))))

    return inside(pixels[:, ::step]), inside(pixels[::step].swapaxes(0, 1))


@dataclass(frozen=True)
class Origin:
    stem: str  # Unique.
    file: Path
    film: str | None = None  # The unique stem of its video, if it is from one.


def every_frame(path: PathLike, skipped: list[str]) -> Iterator[tuple[Origin, np.ndarray]]:
    """Yield the origin and the pixels of each frame. Unreadable files are named in `skipped`."""
    files = footage_files(path)
    root = Path(path) if Path(path).is_dir() else Path(path).parent
    stems = unique_stems(["_".join(file.relative_to(root).with_suffix("").parts) for file in files])

    def read(file: Path) -> np.ndarray | BridgeError | None:
        try:
            return read_image(file) if is_image(file.name) else None
        except BridgeError as error:
            return error

    taken = set(map(name_key, stems))
    for file, stem, result in zip(files, stems, imap(read, files), strict=True):
        try:
            if isinstance(result, BridgeError):
                raise result
            if result is not None:
                yield Origin(stem, file), result
                continue
            for index, pixels in enumerate(video.read_frames(file)):
                name = f"{stem}_{index:06d}"
                yield Origin(f"{name}_video" if name_key(name) in taken else name, file, stem), pixels
        except BridgeError as error:
            skipped.append(str(error))


@dataclass(frozen=True)
class Footage:
    frames: list[np.ndarray]  # Without borders.
    digests: list[str]  # Of every frame that was read, to recognise it in a test set.

    @property
    def shape(self) -> Size:
        """The size of the frame with the middle aspect ratio."""
        return sorted(map(size_of, self.frames), key=lambda size: size[0] / size[1])[len(self.frames) // 2]


def sample_footage(path: PathLike, count: int, width: int) -> Footage:
    """Read up to `count` frames at even steps, at most `width` wide, leaving out blank and repeated ones."""
    problems, lengths = [], {}
    for file in footage_files(path):
        try:
            lengths[file] = 1 if is_image(file.name) else video.frame_count(file)
        except BridgeError as error:
            problems.append(str(error))
    files, ends = list(lengths), np.cumsum([0, *lengths.values()])
    picks = sorted({int((index + 0.5) * ends[-1] / count) for index in range(count) if ends[-1]})

    def read(pick: int) -> tuple[Path, np.ndarray | None, str] | None:
        which = int(np.searchsorted(ends, pick, "right")) - 1
        file = files[which]
        try:
            still = is_image(file.name)
            pixels = read_image(file) if still else video.read_frame(file, int(pick - ends[which]), or_last=True)
        except BridgeError as error:
            problems.append(str(error))
            return None
        step, inside = max(len(pixels) // 64, 1), pixels[content_box(pixels)]
        pictorial = len(np.unique(pixels[::step, ::step])) >= MIN_LEVELS
        small = shrink_to(pixels, round(width * pixels.shape[1] / inside.shape[1]))
        return file.parent if still else file, small if pictorial else None, digest(pixels)

    digests, sources, last = [], defaultdict(list), None
    for source, pixels, known_as in filter(None, track(imap(read, picks), "Reading footage", len(picks))):
        digests.append(known_as)
        if pixels is not None:
            small = cv2.cvtColor(resize(pixels[content_box(pixels)], (48, 32)), cv2.COLOR_RGB2GRAY)
            if small.std() >= MIN_CONTRAST and (last is None or cv2.absdiff(small, last).mean() >= MIN_CHANGE):
                sources[source, pixels.shape].append(pixels)
                last = small
    if not sources:
        raise BridgeError(
            f"{path} holds no usable frame. {problems[0] if problems else 'All are blank, or are masks.'}"
        )
    warn_skipped(sorted(set(problems)))
    frames = []
    for (_, shape), own in sources.items():  # A source with few frames goes by all the others of its size.
        alike = (
            [one for (_, other), more in sources.items() if other == shape for one in more]
            if len(own) < MIN_FRAMES_FOR_BARS
            else own
        )
        rows = _between_bars(alike)
        frames += [shrink_to(frame[rows][content_box(frame[rows])], width) for frame in own]
    return Footage(frames, digests)


def _between_bars(frames: list[np.ndarray]) -> slice:
    """Leave out the console's bars and text: rows near the top and bottom that stay while the picture changes."""
    if len(frames) < MIN_FRAMES_FOR_BARS:
        return slice(None)
    stack = np.stack([frame[:, ::2] for frame in frames[:: len(frames) // 16 + 1]])
    still, band = stack.std(0, np.float32).max(2) < 3, stack.shape[1] // 7
    lit = stack.max((0, 3)) > BLACK
    if (still & lit)[band:-band].mean() > 0.2:  # The scene itself stands still.
        return slice(None)
    barred = ((still & lit).mean(1) > 0.02) | (still[:, lit.any(0)].mean(1) > 0.2)
    top, bottom = (int(np.flatnonzero(np.append(True, rows[:band]))[-1]) for rows in (barred, barred[::-1]))
    return slice(top, stack.shape[1] - bottom)
