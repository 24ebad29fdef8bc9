"""Pretrained weights, from a folder or from the Hugging Face hub. This is the only use of the network."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from pybridge.errors import BridgeError, MissingWeightsError
from pybridge.progress import log

FILES = ("config.json", "model.safetensors")


def quieten_hub() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")


def cached_folder(name: str, patterns: tuple[str, ...] = FILES) -> Path | None:
    quieten_hub()
    from huggingface_hub import snapshot_download

    with suppress(OSError, ValueError):
        folder = Path(snapshot_download(name, allow_patterns=list(patterns), local_files_only=True))
        return folder if all(any(folder.glob(pattern)) for pattern in patterns) else None
    return None


def weights_folder(name: str, patterns: tuple[str, ...] = FILES) -> Path:
    """Return the folder of a model, contacting the hub only if it is not in the cache."""
    if Path(name).is_dir():
        if not any(Path(name).glob(patterns[0])):
            raise BridgeError(f"{name} is not a folder of pretrained weights: it has no {patterns[0]}.")
        return Path(name)
    if folder := cached_folder(name, patterns):
        return folder
    from huggingface_hub import snapshot_download

    log.info("Downloading %s", name)
    try:
        return Path(snapshot_download(name, allow_patterns=list(patterns)))
    except Exception as error:  # The hub client passes on those of its HTTP library.
        raise MissingWeightsError(
            f"The weights '{name}' are not a folder, and could not be downloaded ({str(error).splitlines()[0]}). "
            f"On a machine with internet, run `hf download {name} --local-dir FOLDER`, and give FOLDER instead."
        ) from None


def load_transformer(kind: str, folder: Path) -> Any:
    quieten_hub()
    import transformers

    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    options = {"local_files_only": True, "output_loading_info": True}
    try:
        model, report = getattr(transformers, kind).from_pretrained(folder, **options)
        if not (report["missing_keys"] or report["mismatched_keys"]):  # It would only warn, and leave those random.
            return model
    except (RuntimeError, ValueError, TypeError):
        pass
    raise BridgeError(f"{folder} does not hold the weights of a {kind}. Check that they belong to the model.")
