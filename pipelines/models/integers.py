"""Linear layers in 8-bit integers, which a recent x86 CPU multiplies twice as fast as bfloat16."""

import torch
from torch import Tensor, nn

REACH = 125  # Of 127, which leaves room for rounding.


class IntegerLinear(nn.Module):
    """Each row of weights has a scale of its own. The input has one, so give it one image at a time."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        weights = layer.weight.detach().float()
        self.scales = weights.abs().amax(1).clamp(min=1e-12) / 127
        self.zeros = torch.zeros(len(weights), dtype=torch.long)
        self.offsets = None if layer.bias is None else layer.bias.detach().float()
        self.packed = torch.ops.onednn.qlinear_prepack((weights / self.scales[:, None]).round().to(torch.int8), None)

    def forward(self, values: Tensor) -> Tensor:
        low, high = map(float, torch.aminmax(values))
        scale = max(max(high, 0) - min(low, 0), 1e-12) / (2 * REACH)
        zero = round(-min(low, 0) / scale) - REACH
        # By way of signed bytes, to which torch converts six times as fast as to unsigned ones.
        levels = torch.add(values.new_tensor(zero), values, alpha=1 / scale).round_().to(torch.int8)
        inputs = levels.view(torch.uint8).bitwise_xor_(128), scale, zero + 128
        plain = 1.0, 0, values.dtype, "none", list[float](), ""  # The output is not scaled, and no activation follows.
        return torch.ops.onednn.qlinear_pointwise(*inputs, self.packed, self.scales, self.zeros, self.offsets, *plain)


def use_integers(module: nn.Module) -> None:
    for name, child in module.named_children():
        if isinstance(child, nn.Linear):
            setattr(module, name, IntegerLinear(child))
        else:
            use_integers(child)
