"""Image files. Pixels in memory are always RGB or RGBA, eight bits a channel."""

import hashlib
import os
import shutil
import struct
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from isal import isal_zlib
from PIL import ExifTags, Image

from pybridge.errors import BridgeError
from pybridge.files import MEGABYTE, read_bytes

Size = tuple[int, int]  # width, height

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp")
MAX_PIXELS = 64_000_000
MAX_IMAGE_BYTES = 512 * MEGABYTE


def is_image(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES)


def check_size(size: Size, where: object) -> None:
    if min(size) < 1 or size[0] * size[1] > MAX_PIXELS:
        raise BridgeError(f"{where}: {size[0]}x{size[1]} is outside the limit of 1 to {MAX_PIXELS:,} pixels.")


def _open(path: Path) -> Image.Image:
    """Read the header alone, so that an oversized image is refused before it is decoded."""
    try:
        image = Image.open(path, formats=["PNG", "JPEG", "BMP", "TIFF", "WEBP"])
    except FileNotFoundError:
        raise BridgeError(f"{path}: the file is missing.") from None
    except Image.DecompressionBombError:
        raise BridgeError(f"{path}: the image is past the limit of {MAX_PIXELS:,} pixels.") from None
    except (OSError, ValueError, ImportError) as error:  # The last if Ultralytics has patched Pillow.
        raise BridgeError(f"{path}: not a readable image ({error}).") from None
    if image.width * image.height > MAX_PIXELS or path.stat().st_size > MAX_IMAGE_BYTES:
        image.close()
        raise BridgeError(
            f"{path}: the image is past the limit of {MAX_PIXELS:,} pixels or {MAX_IMAGE_BYTES // MEGABYTE} MB."
        )
    return image


def image_size(path: Path) -> Size:
    """Return the size as viewers show it, without decoding, and refuse a file that was cut short."""
    with _open(path) as image:
        kind, (width, height) = image.format, image.size
        turned = kind != "PNG" and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
    if ending := {"PNG": b"IEND", "JPEG": b"\xff\xd9"}.get(kind or ""):
        with path.open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - 16, 0))
            if ending not in file.read():
                read_image(path)  # Cut short, or just followed by other data: decoding tells which.
    return (height, width) if turned else (width, height)


def _decode(path: Path, flags: int) -> np.ndarray:
    with _open(path) as image:
        if image.format == "PNG":
            flags |= cv2.IMREAD_IGNORE_ORIENTATION
    pixels = cv2.imdecode(np.frombuffer(read_bytes(path, MAX_IMAGE_BYTES), np.uint8), flags)
    if pixels is None:
        raise BridgeError(f"{path}: the image is damaged or cut short.")
    return pixels


def read_image(path: Path) -> np.ndarray:
    return _decode(path, cv2.IMREAD_COLOR_RGB)


def pack_colour(red: int, green: int, blue: int, alpha: int = 255) -> int:
    return int(red) | int(green) << 8 | int(blue) << 16 | int(alpha) << 24  # JSON may spell 255 as 255.0.


def read_colours(path: Path) -> np.ndarray:
    """Return one `pack_colour` number a pixel. Pillow inflates flat colours twice as fast as OpenCV does."""
    with _open(path) as image:
        if image.mode.startswith(("I", "F")):
            raise BridgeError(f"{path}: a colour mask must have 8 bits a channel.")
        try:
            pixels = (image if image.mode == "RGBA" else image.convert("RGBA")).tobytes()
        except (OSError, SyntaxError):
            raise BridgeError(f"{path}: the image is damaged or cut short.") from None
        return np.frombuffer(pixels, "<u4").reshape(image.size[::-1])


def read_indexes(path: Path) -> np.ndarray:
    """Return one number a pixel: the grey value, the palette index, or the value that all channels share."""
    with _open(path) as image:
        if image.mode in ("P", "1"):
            try:
                return np.asarray(image).astype(np.uint8)
            except OSError:
                raise BridgeError(f"{path}: the image is damaged or cut short.") from None
    pixels = _decode(path, cv2.IMREAD_UNCHANGED)
    if pixels.ndim == 2:
        return pixels
    blue, green, red = cv2.split(pixels)[:3]
    if not (np.array_equal(blue, green) and np.array_equal(blue, red)):
        raise BridgeError(f"{path}: the mask is coloured, but its classes are given as numbers. Give them as #rrggbb.")
    return blue


def write_png(path: Path, pixels: np.ndarray) -> None:
    """Write grey, RGB or RGBA pixels. ISA-L deflates them 4 to 25 times as fast as libpng does."""
    height, width = pixels.shape[:2]
    flat = pixels.reshape(height, -1)
    rows = np.empty((height, flat.shape[1] + 1), np.uint8)
    rows[:, 0] = 2  # PNG's "up" filter: each row is stored as its difference from the one above.
    rows[0, 1:] = flat[0]
    np.subtract(flat[1:], flat[:-1], out=rows[1:, 1:])
    header = struct.pack(">IIBBBBB", width, height, 8, {1: 0, 3: 2, 4: 6}[flat.shape[1] // width], 0, 0, 0)
    with path.open("wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n")
        for kind, data in ((b"IHDR", header), (b"IDAT", isal_zlib.compress(rows.data, 1)), (b"IEND", b"")):
            file.writelines([struct.pack(">I", len(data)), kind, data])
            file.write(struct.pack(">I", isal_zlib.crc32(data, isal_zlib.crc32(kind))))


def write_exr(path: Path, values: np.ndarray) -> None:
    """Write one float a pixel into the red channel."""
    import OpenEXR

    OpenEXR.File({"compression": OpenEXR.ZIP_COMPRESSION}, {"R": values.astype(np.float32)}).write(str(path))


def encode_jpeg(pixels: np.ndarray, quality: int = 90) -> bytes:
    bgr = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def size_of(pixels: np.ndarray) -> Size:
    return pixels.shape[1], pixels.shape[0]


def size_like(shape: Size, side: int, multiple: int) -> Size:
    """Return a size of about `side` x `side` pixels in the same shape, with each side a multiple."""
    stretch = (shape[0] / shape[1]) ** 0.5
    width, height = (max(round(side * own / multiple), 2) * multiple for own in (stretch, 1 / stretch))
    return width, height


def resize(pixels: np.ndarray, size: Size) -> np.ndarray:
    """Resize without aliasing and without a shift."""
    if size == size_of(pixels):
        return pixels
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if size[0] < pixels.shape[1] else cv2.INTER_LINEAR)


def shrink_to(pixels: np.ndarray, width: int) -> np.ndarray:
    scale = min(1, width / pixels.shape[1])
    return resize(pixels, (round(pixels.shape[1] * scale), max(round(pixels.shape[0] * scale), 1)))


def digest(pixels: np.ndarray) -> str:
    """Identify a picture by its pixels, which gives away no file name and survives a lossless copy."""
    step = max(pixels.shape[0] // 64, 1)
    return hashlib.sha256(pixels[::step].tobytes()).hexdigest()[:16]


@dataclass(frozen=True)
class ImageRef:
    """An image file, or one frame of a video."""

    path: Path
    frame: int | None = None

    def read(self) -> np.ndarray:
        if self.frame is None:
            return read_image(self.path)
        from pybridge.video import read_frame

        return read_frame(self.path, self.frame)

    def copy_to(self, folder: Path, stem: str) -> Path:
        """Make a copy, never a link, so that editing it cannot harm the source."""
        folder.mkdir(parents=True, exist_ok=True)
        if self.frame is None and is_image(self.path.name):
            return shutil.copyfile(self.path, folder / f"{stem}{self.path.suffix.lower()}")
        write_png(target := folder / f"{stem}.png", self.read())
        return target
