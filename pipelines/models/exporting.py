"""Export a model to ONNX, and check the file against torch."""

import json
import logging
import os
import warnings
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from pipelines.models.model import Model, load_model
from pipelines.models.network import Network
from pybridge.errors import BridgeError
from pybridge.files import PathLike, new_folder, require_empty, write_json
from pybridge.formats.manifest import write_notice
from pybridge.generate import checked_size
from pybridge.images import Size
from pybridge.sample import BACKGROUND

TOLERANCE = 1e-3  # As a share of the largest output.


class _Whole(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        output = self.network(image, self.network.fixed(image))
        return output if isinstance(output, tuple) else (output,)


def export(model: PathLike, out: PathLike, *, size: Size | str = (1920, 1080)) -> float:
    """Write `out/model.onnx` for frames of the shape of `size`. Return how far its output is from torch's."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime
    import onnxscript  # noqa: F401 (torch needs it, and would name it only in a traceback)

    onnxruntime.disable_telemetry_events()
    require_empty(Path(out))
    loaded: Model = load_model(model)
    width, height = loaded.input_size(checked_size(1, 1, size))
    whole, names = _Whole(loaded.network).cpu().eval(), [BACKGROUND, *loaded.classes]
    traced, tried = torch.rand(2, 1, 3, height, width, generator=torch.Generator().manual_seed(0))
    outputs = ["detections", "prototypes"] if loaded.network.finds_instances else ["logits"]
    with new_folder(Path(out)) as folder, torch.no_grad(), warnings.catch_warnings(action="ignore"):
        logging.getLogger("torch.onnx").setLevel(logging.ERROR)
        expected = whole(tried)
        program = torch.onnx.export(
            whole, (traced,), input_names=["image"], output_names=outputs, dynamo=True, verbose=False
        )
        assert program
        for node in program.model.graph.all_nodes():  # They hold stack traces, with the paths of this installation.
            node.metadata_props.clear()
        program.model.metadata_props["classes"] = json.dumps(names)
        program.save(folder / "model.onnx", external_data=False)
        session = onnxruntime.InferenceSession(str(folder / "model.onnx"), providers=["CPUExecutionProvider"])
        pairs = zip(session.run(None, {"image": tried.numpy()}), expected, strict=True)
        gap = max(float(np.abs(theirs - ours.numpy()).max() / ours.abs().max()) for theirs, ours in pairs)
        if not gap <= TOLERANCE:
            raise BridgeError(f"The ONNX model differs from torch's by {gap:.1e}, so it was not kept.")
        write_json(folder / "classes.json", names)
        if not loaded.history.synthetic:
            write_notice(folder)
    return gap
