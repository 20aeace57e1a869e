"""The operators that PyTorch lacks, or runs slowly."""

import math

import torch

from .._core import ShapeError, ops
from ._plans import apply, as_pictures


def _is_planar_on_gpu(x: torch.Tensor) -> bool:
    """Two operators have kernels for that layout, which spares them its changes."""
    return bool(x.is_cuda and x.is_contiguous() and x.stride(1) > 1)


def _as_rows(shape: tuple[int, ...]) -> tuple[int, ...]:
    return shape[0], shape[1], math.prod(shape[2:])


def _as_grey_pictures(shape: tuple[int, ...]) -> tuple[int, ...]:
    return shape[0] * shape[1], 1, shape[2], shape[3]


def local_response_norm(
    x: torch.Tensor,
    size: int,
    alpha: float = 1e-4,
    beta: float = 0.75,
    k: float = 1.0,
    partitions: int = 1,
) -> torch.Tensor:
    """PyTorch's, for an odd size, on each of so many equal runs of channels."""
    if x.dim() < 3 or size < 1:
        raise ShapeError(f"response norm of size {size} cannot take {list(x.shape)}")
    constants = size, alpha / size, beta, k, partitions
    if _is_planar_on_gpu(x):
        return apply(ops.local_response_norm, [x], *constants, view=_as_rows)
    y = apply(ops.local_response_norm, [as_pictures(x)], *constants)
    return y if x.dim() == 4 else y.reshape(x.shape)


def median3x3(x: torch.Tensor) -> torch.Tensor:
    """The median of each 3x3 window of each channel, with circular borders."""
    if x.dim() == 4 and _is_planar_on_gpu(x):
        return apply(ops.median3x3, [x], view=_as_grey_pictures)
    return apply(ops.median3x3, [x])


def locally_connected(
    x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None
) -> torch.Tensor:
    """A circular convolution with weights [H, W, K, R, S, C] of its own at each pixel."""
    return apply(ops.locally_connected, [x, weight] if bias is None else [x, weight, bias])


def encoding(x: torch.Tensor, codewords: torch.Tensor, scale: torch.Tensor) -> torch.Tensor:
    """From [N, D, H, W] or [N, D, L] to the residuals' sums [N, K, D], for codewords [K, D]."""
    return apply(ops.encoding, [x, codewords, scale], widens_others=True)


def rgb_to_lab(x: torch.Tensor) -> torch.Tensor:
    """From sRGB in [0, 1] to CIELAB (D65) divided by 100."""
    return apply(ops.rgb_to_lab, [x])


def lab_to_rgb(x: torch.Tensor) -> torch.Tensor:
    """The way back, clamped to [0, 1]."""
    return apply(ops.lab_to_rgb, [x])


def maxout(x: torch.Tensor, channels: int) -> torch.Tensor:
    """Channel o of the result is the maximum of the channels c with c % channels == o."""
    return apply(ops.maxout, [x], channels)
