"""Reading users' files within limits, and writing without harming what is already there."""

import csv
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from pybridge.errors import BridgeError

PathLike = str | os.PathLike[str]

MEGABYTE = 2**20
MAX_JSON_BYTES = 64 * MEGABYTE
MAX_YAML_BYTES = MEGABYTE
MAX_YAML_DEPTH = 32
MAX_YAML_VALUES = 200_000


def read_bytes(path: Path, limit: int) -> bytes:
    if not path.is_file():
        raise BridgeError(f"{path}: the file is missing.")
    if (size := path.stat().st_size) > limit:
        raise BridgeError(f"{path}: {size / MEGABYTE:,.0f} MB is past the limit of {limit // MEGABYTE:,} MB.")
    return path.read_bytes()


def read_lines(path: Path) -> list[str]:
    """Return the lines of a text file that are not blank."""
    try:
        text = read_bytes(path, MAX_JSON_BYTES).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise BridgeError(f"{path}: not UTF-8 text. Save it as UTF-8.") from None
    return [line.strip() for line in text.splitlines() if line.strip()]


def read_json(path: Path, limit: int = MAX_JSON_BYTES) -> Any:
    try:
        return json.loads(read_bytes(path, limit))
    except UnicodeDecodeError:
        raise BridgeError(f"{path}: not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise BridgeError(f"{path}: the JSON is nested too deeply.") from None
    except ValueError as error:
        raise BridgeError(f"{path}: not valid JSON, perhaps cut short ({error}).") from None


def read_yaml(path: Path, as_text: bool = False) -> dict[str, Any]:
    """Read a YAML mapping. With `as_text` every value stays as typed, so a class called `no` is not False."""
    data = read_bytes(path, MAX_YAML_BYTES)
    loader = yaml.BaseLoader if as_text else yaml.SafeLoader
    try:
        _check_yaml(yaml.compose(data, loader), path)
        content = yaml.load(data, loader)
    except yaml.reader.ReaderError:
        raise BridgeError(f"{path}: not UTF-8 text. Save it as UTF-8.") from None
    except (yaml.YAMLError, ValueError) as error:
        raise BridgeError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None
    except RecursionError:
        raise BridgeError(f"{path}: nested more than {MAX_YAML_DEPTH} levels deep.") from None
    if not isinstance(content, dict | None):
        raise BridgeError(f"{path}: expected lines of the form 'key: value'.")
    return content or {}


def _check_yaml(root: yaml.Node | None, path: Path) -> None:
    """Refuse repeated keys, of which YAML would silently keep the last, and aliases that expand without bound."""
    pending, values = [(root, 0)], 0
    while pending:
        node, depth = pending.pop()
        values += 1
        if depth > MAX_YAML_DEPTH or values > MAX_YAML_VALUES:
            raise BridgeError(f"{path}: past the limit of {MAX_YAML_DEPTH} levels or {MAX_YAML_VALUES:,} values.")
        if isinstance(node, yaml.SequenceNode):
            pending += [(child, depth + 1) for child in node.value]
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, child in node.value:
                line = key.start_mark.line + 1
                if not isinstance(key, yaml.ScalarNode):
                    raise BridgeError(f"{path}, line {line}: a key must be a plain word.")
                if key.value in seen:
                    raise BridgeError(f"{path}, line {line}: '{key.value}' is given twice. Keep one.")
                seen.add(key.value)
                pending.append((child, depth + 1))


@contextmanager
def parsing(path: Path, what: str) -> Iterator[None]:
    """Turn the failures of picking apart a file of the wrong shape into one message that names it."""
    try:
        yield
    except KeyError as error:
        raise BridgeError(f"{path}: not valid {what}: {error} is missing.") from None
    except (TypeError, ValueError, IndexError, AttributeError, OverflowError) as error:
        raise BridgeError(f"{path}: not valid {what}: {error}.") from None


def check_version(stored: Any, known: int, path: Path) -> None:
    if stored != known:
        raise BridgeError(f"{path}: format {stored} is not one that this release reads. Upgrade surgibridge.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a file to write, and then rename it, so that a reader sees the old file or the new one and never half."""
    yield (partial := path.with_name(f".{path.name}.partial"))
    partial.replace(path)


def write_json(path: Path, content: Any) -> None:
    with replacing(path) as partial:
        partial.write_text(json.dumps(content, indent=1, ensure_ascii=False) + "\n", "utf-8", "backslashreplace")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write a table in which text that a spreadsheet would run as a formula stays text."""
    with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        writer = csv.writer(file)
        for row in (header, *rows):
            writer.writerow(
                f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+@-]", cell) else cell for cell in row
            )


def follow(folder: Path, name: str, root: Path) -> Path:
    """Resolve a file name that a data set gives, refusing one that leads out of `root`."""
    path = folder / name.replace("\\", "/")
    if not path.resolve().is_relative_to(root.resolve()):
        raise BridgeError(f"{folder}: '{name}' points outside the data set and was not followed.")
    return path


def natural_order(path: PathLike) -> list[int | str]:
    """A sort key under which sequence.2 comes before sequence.10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", os.fspath(path)))]


def walk(root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Yield each folder under `root` with its file names, in natural order, without hidden files or loops."""
    seen = set()
    for folder, children, names in os.walk(root, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            children.clear()
            continue
        seen.add(real)
        children[:] = sorted((c for c in children if not c.startswith((".", "__MACOSX"))), key=natural_order)
        yield Path(folder), sorted((name for name in names if not name.startswith(".")), key=natural_order)


def require_empty(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(not child.name.startswith(".") for child in out.iterdir())):
        raise BridgeError(f"{out} already exists and is not an empty folder. Choose a new name, or delete it first.")


@contextmanager
def new_folder(out: Path) -> Iterator[Path]:
    """Yield a scratch folder whose content becomes `out` only when the block succeeds."""
    require_empty(out)
    existed = out.exists()
    scratch = (out if existed else out.parent) / f".partial-{uuid.uuid4().hex[:12]}"
    scratch.mkdir(parents=True)
    try:
        yield scratch
        require_empty(out)
        if existed:
            for child in list(scratch.iterdir()):
                child.rename(out / child.name)
        else:
            scratch.rename(out)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
