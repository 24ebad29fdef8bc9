"""Self-contained HTML pages, which open without a network and run no script."""

import base64
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from pybridge.formats.manifest import REAL_FOOTAGE_NOTICE
from pybridge.images import encode_jpeg
from pybridge.pictures import class_colour


def _embedded(pixels: np.ndarray) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(encode_jpeg(pixels, 85)).decode()


def write_page(path: Path, template: Path, **values: Any) -> None:
    loader = FileSystemLoader([template.parent, Path(__file__).parent])
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    pages.filters |= {"embedded": _embedded, "colour": lambda name: "#" + bytes(class_colour(name)).hex()}
    text = pages.get_template(template.name).render(notice=REAL_FOOTAGE_NOTICE, **values)
    path.write_text(text, "utf-8", "replace")
