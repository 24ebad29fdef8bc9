"""Video files, through PyAV."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from pybridge.errors import BridgeError
from pybridge.images import check_size

VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv", ".ts", ".mts")


def is_video(name: str) -> bool:
    return name.lower().endswith(VIDEO_SUFFIXES)


@contextmanager
def _open(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    try:
        # A playlist can pose as a video; local files only, so that none makes us contact a host.
        with av.open(str(path.absolute()), options={"protocol_whitelist": "file"}) as file:
            if not file.streams.video:
                raise BridgeError(f"{path}: the file has no video stream.")
            stream = file.streams.video[0]
            check_size((stream.codec_context.width, stream.codec_context.height), path)
            stream.codec_context.thread_type = "AUTO"
            yield file, stream
    except av.FFmpegError as error:
        raise BridgeError(f"{path}: not a readable video ({error.strerror}).") from None


def _pixels(frame: av.VideoFrame) -> np.ndarray:
    return np.ascontiguousarray(np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90)))


def _rate(stream: av.VideoStream) -> float:
    return float(stream.average_rate or stream.guessed_rate or 25)


def frame_rate(path: Path) -> float:
    with _open(path) as (_, stream):
        return _rate(stream)


@contextmanager
def writing(path: Path, rate: float) -> Iterator[Callable[[np.ndarray], None]]:
    """Yield a function that adds a frame to an H.264 file."""
    with av.open(str(path.absolute()), "w") as file:
        stream = file.add_stream("libx264", Fraction(rate).limit_denominator(1001), {"preset": "veryfast"})

        def add(pixels: np.ndarray) -> None:
            if not (codec := stream.codec_context).is_open:
                codec.height, codec.width = (max(side // 2 * 2, 2) for side in pixels.shape[:2])
            file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))

        yield add
        file.mux(stream.encode())


def frame_count(path: Path) -> int:
    """Return the number of frames that the header states, or else count them without decoding."""
    with _open(path) as (file, stream):
        return stream.frames or sum(packet.size > 0 for packet in file.demux(stream))


def read_frames(path: Path) -> Iterator[np.ndarray]:
    with _open(path) as (file, stream):
        yield from map(_pixels, file.decode(stream))


def read_frame(path: Path, index: int, or_last: bool = False) -> np.ndarray:
    """Return one frame, decoding only from the key frame before it."""
    with _open(path) as (file, stream):
        tick, first, rate = float(stream.time_base or 1), stream.start_time or 0, _rate(stream)
        # Some containers land after the frame asked for, so step back until the seek lands before it.
        for back in (0, 2 * rate, 30 * rate, index):
            start = max(index - back, 0)
            file.seek(first + int(start / rate / tick) if start else 0, stream=stream)
            last = None
            for frame in file.decode(stream):
                at = round(((frame.pts or 0) - first) * tick * rate)
                if at > index and last is None and start:
                    break
                if at >= index:
                    return _pixels(frame)
                last = frame
            if last is not None:
                break
        if or_last and last is not None:
            return _pixels(last)
    raise BridgeError(f"{path}: the video has no frame {index}.")
