"""Reduced precision, chosen from what the hardware computes natively."""

import torch
from torch import nn

from vistory.config import Precision

#: The type of the activations. With int8, only the linear layers' products are in integers.
DTYPES: dict[Precision, torch.dtype] = {
    "fp32": torch.float32,
    "int8": torch.float32,
    "bf16": torch.bfloat16,
    "fp16": torch.float16,
}


def best_precision(device: str) -> Precision:
    """Emulated half precision is slower than fp32, so it is never chosen."""
    if device == "cuda":
        return "fp16" if torch.cuda.get_device_capability() >= (7, 0) else "fp32"
    has = torch.cpu.get_capabilities()
    if has.get("avx512_bf16") or has.get("amx_bf16") or has.get("bf16"):
        return "bf16"
    # torch's integer product has a fast kernel for these instructions only.
    return "int8" if has.get("avx512_vnni") else "fp32"


def with_precision(network: nn.Module, precision: Precision) -> nn.Module:
    """Convert `network` in place."""
    if precision == "int8":
        for name, parent in list(network.named_modules()):
            for child_name, child in parent.named_children():
                # A head sees one token a frame: it costs nothing, and its errors would go straight
                # into the embedding.
                if type(child) is nn.Linear and "head" not in f"{name}.{child_name}":
                    setattr(parent, child_name, Int8Linear(child))
    return network.to(DTYPES[precision])


class Int8Linear(nn.Module):
    """A linear layer with one scale per output and per token, so it needs no calibration data."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self._weight, scales = _quantise_rows(layer.weight.detach())
        self._scales = scales.T
        self._bias = torch.zeros(layer.out_features) if layer.bias is None else layer.bias.detach()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        tokens, token_scales = _quantise_rows(inputs.flatten(end_dim=-2))
        outputs = torch._int_mm(tokens, self._weight.T).float().mul_(self._scales)
        torch.addcmul(self._bias, outputs, token_scales, out=outputs)
        return outputs.view(*inputs.shape[:-1], -1)


def _quantise_rows(rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    largest = torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True))
    scales = largest.clamp_min(1e-12) / 127
    return (rows / scales).round_().to(torch.int8), scales
