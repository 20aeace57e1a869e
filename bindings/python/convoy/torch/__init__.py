"""Convoy's kernels as PyTorch layers and functions, with autograd.

They run on PyTorch's current stream and in its memory. Channels-last tensors are the fastest: any
other is copied on the way in and out.
"""

from ._layers import (
    Encoding,
    LabToRgb,
    LocallyConnected2d,
    LocalResponseNorm,
    Maxout,
    Median3x3,
    RgbToLab,
)
from ._operators import (
    encoding,
    lab_to_rgb,
    local_response_norm,
    locally_connected,
    maxout,
    median3x3,
    rgb_to_lab,
)
from ._sync_batch_norm import SyncBatchNorm, convert_sync_batchnorm

__all__ = [
    "Encoding",
    "LabToRgb",
    "LocalResponseNorm",
    "LocallyConnected2d",
    "Maxout",
    "Median3x3",
    "RgbToLab",
    "SyncBatchNorm",
    "convert_sync_batchnorm",
    "encoding",
    "lab_to_rgb",
    "local_response_norm",
    "locally_connected",
    "maxout",
    "median3x3",
    "rgb_to_lab",
]
