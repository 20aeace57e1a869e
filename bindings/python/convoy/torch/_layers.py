"""Those operators as layers."""

import math

import torch

from . import _operators


class LocalResponseNorm(torch.nn.LocalResponseNorm):
    """PyTorch's, for an odd size, whose windows stay inside so many equal runs of channels."""

    def __init__(
        self,
        size: int,
        alpha: float = 1e-4,
        beta: float = 0.75,
        k: float = 1.0,
        partitions: int = 1,
    ) -> None:
        super().__init__(size, alpha, beta, k)
        self.partitions = partitions

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return _operators.local_response_norm(
            x, self.size, self.alpha, self.beta, self.k, self.partitions
        )

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, partitions={self.partitions}"


class LocallyConnected2d(torch.nn.Module):
    """A circular convolution with an odd kernel, and weights of its own at each pixel of `size`."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        size: tuple[int, int],
        kernel_size: int | tuple[int, int],
        bias: bool = True,
    ) -> None:
        super().__init__()
        kernel = (kernel_size, kernel_size) if isinstance(kernel_size, int) else kernel_size
        bound = 1 / math.sqrt(in_channels * math.prod(kernel))

        def uniform(*shape: int) -> torch.nn.Parameter:
            return torch.nn.Parameter(torch.empty(shape).uniform_(-bound, bound))

        self.weight = uniform(*size, out_channels, *kernel, in_channels)
        self.bias = uniform(out_channels, *size) if bias else None

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return _operators.locally_connected(x, self.weight, self.bias)


class Encoding(torch.nn.Module):
    """PyTorch-Encoding's layer, with its arguments and its state dict."""

    def __init__(self, D: int, K: int = 32) -> None:
        super().__init__()
        bound = 1 / math.sqrt(K * D)
        self.codewords = torch.nn.Parameter(torch.empty(K, D).uniform_(-bound, bound))
        self.scale = torch.nn.Parameter(torch.empty(K).uniform_(-1, 0))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return _operators.encoding(x, self.codewords, self.scale)


class Maxout(torch.nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.channels = channels

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return _operators.maxout(x, self.channels)

    def extra_repr(self) -> str:
        return str(self.channels)


class Median3x3(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return _operators.median3x3(x)


class RgbToLab(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return _operators.rgb_to_lab(x)


class LabToRgb(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return _operators.lab_to_rgb(x)
