"""The device and the number format that are fastest here."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import TypeVar

import numpy as np
import torch

from pybridge.parallel import MAX_WORKERS, imap

T = TypeVar("T")
R = TypeVar("R")


@cache
def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu")


@cache
def has_bfloat16() -> bool:
    """Without instructions for it, bfloat16 is emulated and slower than float32."""
    if device().type == "cpu":
        return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    return device().type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


def fast_numbers() -> torch.autocast:
    return torch.autocast(device().type, torch.bfloat16, enabled=has_bfloat16())


def core_by_core(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Map a function that uses torch on the CPU. Cores that have an item each never wait for one another."""
    threads = torch.get_num_threads()
    share = -(-threads // MAX_WORKERS)

    def alone(item: T) -> R:
        if torch.get_num_threads() != share:
            torch.set_num_threads(share)
        return function(item)

    try:
        yield from imap(alone, items, threads // share)
    finally:
        torch.set_num_threads(threads)  # Threads that start later take the last count that was set.


def to_tensor(images: np.ndarray | torch.Tensor) -> torch.Tensor:
    """Turn a stack of RGB bytes into channels-last floats from 0 to 1."""
    return torch.as_tensor(images).to(device()).permute(0, 3, 1, 2) / 255


def to_pixels(images: torch.Tensor) -> np.ndarray:
    return (images.detach().float().clamp(0, 1) * 255).round().byte().permute(0, 2, 3, 1).contiguous().cpu().numpy()
