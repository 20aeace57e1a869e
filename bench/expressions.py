"""PyTorch's expression for each workload of `convoy bench operators`."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from models import PartitionedLrn
from torch import Tensor

TO_XYZ = torch.tensor(
    [
        [0.4124564, 0.3575761, 0.1804375],
        [0.2126729, 0.7151522, 0.0721750],
        [0.0193339, 0.1191920, 0.9503041],
    ],
    dtype=torch.float64,
) / torch.tensor([[0.95047], [1], [1.08883]], dtype=torch.float64)


def rgb_to_lab(rgb: Tensor) -> Tensor:
    linear = torch.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    t = torch.einsum("oc,ncij->noij", TO_XYZ.to(rgb), linear)
    x, y, z = torch.where(t > 216 / 24389, t ** (1 / 3), (24389 * t / 27 + 16) / 116).unbind(1)
    return torch.stack([1.16 * y - 0.16, 5 * (x - y), 2 * (y - z)], 1)


def lab_to_rgb(lab: Tensor) -> Tensor:
    y = (lab[:, 0] + 0.16) / 1.16
    f = torch.stack([y + lab[:, 1] / 5, y, y - lab[:, 2] / 2], 1)
    t = torch.where(f > 6 / 29, f**3, (116 * f - 16) * 27 / 24389)
    linear = torch.einsum("oc,ncij->noij", TO_XYZ.inverse().to(lab), t)
    knee = 0.04045 / 12.92
    curved = 1.055 * linear.clamp(min=knee) ** (1 / 2.4) - 0.055
    return torch.where(linear <= knee, 12.92 * linear, curved).clamp(0, 1)


def coord_channels(x: Tensor) -> Tensor:
    n, _, height, width = x.shape
    down, across = torch.meshgrid(
        torch.arange(height, dtype=x.dtype) / height,
        torch.arange(width, dtype=x.dtype) / width,
        indexing="ij",
    )
    planes = torch.stack([across, down, 1 - (2 * across - 1).abs(), 1 - (2 * down - 1).abs()])
    return torch.cat([x, planes.expand(n, -1, -1, -1)], 1)


def wrapped(x: Tensor, margin: int) -> Tensor:
    return F.pad(x, (margin,) * 4, "circular")


def blur(x: Tensor) -> Tensor:
    taps = torch.tensor([1.0, 2, 1]) / 4
    return F.conv2d(wrapped(x, 1), taps.outer(taps).expand(x.size(1), 1, 3, 3), groups=x.size(1))


def median(x: Tensor) -> Tensor:
    return wrapped(x, 1).unfold(2, 3, 1).unfold(3, 3, 1).flatten(4).median(4).values


def shuffle_dcr(x: Tensor) -> Tensor:
    blocks = x.permute(0, 2, 3, 1).unflatten(3, (2, 2, -1)).transpose(2, 3)
    return blocks.flatten(3, 4).flatten(1, 2).permute(0, 3, 1, 2)


def dense(x: Tensor) -> Tensor:
    """A view costs nothing until it is read, so it is written out, as Convoy's results are."""
    return x.contiguous(memory_format=torch.channels_last)


@dataclass(frozen=True)
class Operator:
    # From x, and a value for each of its channels.
    apply: Callable[[Tensor, Tensor], Tensor]
    sample: tuple[int, int, int] = (64, 112, 112)


OPERATORS = {
    "batch_norm_relu": Operator(
        lambda x, c: F.relu(F.batch_norm(x, None, None, c, c, True)), (256, 56, 56)
    ),
    "lrn_builtin": Operator(lambda x, _: F.local_response_norm(x, 5, 5e-4, 0.75, 2), (96, 55, 55)),
    "lrn_partitioned": Operator(lambda x, _: PartitionedLrn(2)(x), (96, 55, 55)),
    "max_pool_3x3_s2": Operator(lambda x, _: F.max_pool2d(x, 3, 2, 1)),
    "pixel_shuffle": Operator(lambda x, _: F.pixel_shuffle(x, 2), (256, 96, 96)),
    "channel_softmax": Operator(lambda x, _: F.softmax(x, 1), (32, 256, 256)),
    "median_3x3": Operator(lambda x, _: median(x), (16, 512, 512)),
    "relu": Operator(lambda x, _: F.relu(x)),
    "leaky_relu": Operator(lambda x, _: F.leaky_relu(x)),
    "prelu": Operator(F.prelu),
    "elu": Operator(lambda x, _: F.elu(x)),
    "gelu": Operator(lambda x, _: F.gelu(x)),
    "silu": Operator(lambda x, _: F.silu(x)),
    "sigmoid": Operator(lambda x, _: x.sigmoid()),
    "tanh": Operator(lambda x, _: x.tanh()),
    "hardswish": Operator(lambda x, _: F.hardswish(x)),
    "softplus": Operator(lambda x, _: F.softplus(x)),
    "clamp01": Operator(lambda x, _: x.clamp(0, 1)),
    "normal_cdf": Operator(lambda x, _: torch.special.ndtr(x)),
    "normal_quantile": Operator(lambda x, _: torch.special.ndtri(x.clamp(1 / 256, 255 / 256))),
    "log_softmax": Operator(lambda x, _: F.log_softmax(x, 1)),
    "affine": Operator(lambda x, _: x * 2 + 1),
    "dropout": Operator(lambda x, _: F.dropout(x, 0.5)),
    "sum": Operator(lambda x, _: x.sum()),
    "amax": Operator(lambda x, _: x.amax(1)),
    "center_samples": Operator(lambda x, _: x - x.mean((1, 2, 3), keepdim=True)),
    "flatten": Operator(lambda x, _: x.flatten(1)),
    "permute": Operator(lambda x, _: dense(x.transpose(2, 3))),
    "last_channels": Operator(lambda x, _: dense(x[:, -32:])),
    "append_channels": Operator(lambda x, _: torch.cat([x, torch.ones_like(x[:, :8])], 1)),
    "coord_channels": Operator(lambda x, _: coord_channels(x)),
    "noise_channels": Operator(lambda x, _: torch.cat([x, torch.randn_like(x[:, :8])], 1)),
    "tile_channels": Operator(lambda x, _: torch.cat([x, x], 1)),
    "channel_sum": Operator(lambda x, _: x.unflatten(1, (-1, 16)).sum(1)),
    "maxout": Operator(lambda x, _: x.unflatten(1, (-1, 16)).amax(1)),
    "channel_diff": Operator(lambda x, _: torch.sub(*x.chunk(2, 1))),
    "rgb_to_lab": Operator(lambda x, _: rgb_to_lab(x), (3, 512, 512)),
    "lab_to_rgb": Operator(lambda x, _: lab_to_rgb(x), (3, 512, 512)),
    "max_pool_2x2": Operator(lambda x, _: F.max_pool2d(x, 2)),
    "avg_pool_2x2": Operator(lambda x, _: F.avg_pool2d(x, 2)),
    "global_avg_pool": Operator(lambda x, _: F.adaptive_avg_pool2d(x, 1)),
    "global_max_pool": Operator(lambda x, _: F.adaptive_max_pool2d(x, 1)),
    "zero_pad": Operator(lambda x, _: F.pad(x, (2,) * 4)),
    "circular_pad": Operator(lambda x, _: wrapped(x, 2)),
    "random_crop": Operator(lambda x, _: dense(x[:, :, 3:107, 5:109])),
    "blur_3x3": Operator(lambda x, _: blur(x)),
    "pixel_shuffle_dcr": Operator(lambda x, _: shuffle_dcr(x)),
    "resize_nearest": Operator(lambda x, _: F.interpolate(x, scale_factor=2), (64, 56, 56)),
    "resize_bilinear": Operator(
        lambda x, _: F.interpolate(x, scale_factor=2, mode="bilinear"), (64, 56, 56)
    ),
    "resize_bicubic": Operator(
        lambda x, _: F.interpolate(x, scale_factor=0.5, mode="bicubic", antialias=True)
    ),
    "group_norm": Operator(lambda x, c: F.group_norm(x, 8, c, c)),
    "instance_norm": Operator(lambda x, c: F.instance_norm(x, weight=c, bias=c)),
    "layer_norm": Operator(lambda x, _: F.layer_norm(x, x.shape[1:])),
    "mean_squared_error": Operator(lambda x, _: F.mse_loss(x, x.detach())),
    "bce_with_logits": Operator(lambda x, _: F.binary_cross_entropy_with_logits(x, x.detach())),
}
