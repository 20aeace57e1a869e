from collections.abc import Sequence

import convoy._core
import convoy._typing


class Init:
    """How a new parameter is filled."""

    @staticmethod
    def constant(value: float) -> Init: ...

    @staticmethod
    def uniform(bound: float) -> Init: ...

    @staticmethod
    def normal(deviation: float) -> Init: ...

class Module:
    """
    A layer, or a network. It learns its input's channels, type and device from its first call.

    To write one, define forward(self, x). Layers that are attributes are its children.
    """

    def __init__(self) -> None: ...

    def __call__(self, x: convoy._typing.Array) -> convoy._core.Tensor: ...

    def __setattr__(self, name: str, value: object | None) -> None: ...

    def parameters(self) -> dict[str, convoy._core.Tensor]:
        """What training changes, under dotted names as in PyTorch."""

    def state(self) -> dict[str, convoy._core.Tensor]:
        """The parameters and the buffers."""

    @property
    def training(self) -> bool: ...

    @training.setter
    def training(self, arg: bool, /) -> None: ...

    def parameter(self, name: str, shape: Sequence[int], init: Init) -> convoy._core.Tensor:
        """
        In forward: the parameter of that name, made when it is first asked for.
        """

    def buffer(self, name: str, shape: Sequence[int], init: Init) -> convoy._core.Tensor:
        """Likewise, for state that gradients do not change."""

class Linear(Module):
    def __init__(self, outputs: int, *, bias: bool = True, dropout: float = 0.0, init: Init | None = None) -> None: ...

class Conv2d(Module):
    def __init__(self, channels: int, kernel: int | Sequence[int], stride: int | Sequence[int] = 1, padding: int | Sequence[int] | Sequence[int] = 0, dilation: int | Sequence[int] = 1, groups: int = 1, border: str = 'zeros', *, bias: bool = True, dropout: float = 0.0, init: Init | None = None) -> None: ...

class ConvTranspose2d(Module):
    def __init__(self, channels: int, kernel: int | Sequence[int], stride: int | Sequence[int] = 1, padding: int | Sequence[int] = 0, output_padding: int | Sequence[int] = 0, dilation: int | Sequence[int] = 1, groups: int = 1, *, bias: bool = True, dropout: float = 0.0, init: Init | None = None) -> None: ...

class PassThroughConv2d(Module):
    def __init__(self, channels: int, kernel: int | Sequence[int], freeze: int = 0, relu: bool = False, *, bias: bool = True, dropout: float = 0.0, init: Init | None = None) -> None: ...

class LocallyConnected(Module):
    def __init__(self, channels: int, kernel: int | Sequence[int], *, bias: bool = True, dropout: float = 0.0, init: Init | None = None) -> None: ...

class PositionBias(Module):
    def __init__(self) -> None: ...

class PositionAffine(Module):
    def __init__(self) -> None: ...

class Prelu(Module):
    def __init__(self) -> None: ...

class BatchNorm(Module):
    def __init__(self, epsilon: float = 1e-05, momentum: float = 0.1) -> None: ...

class GroupNorm(Module):
    def __init__(self, groups: int, epsilon: float = 1e-05) -> None: ...

class Encoding(Module):
    def __init__(self, codewords: int = 32) -> None: ...

class InstanceNorm(Module):
    def __init__(self, epsilon: float = 1e-05) -> None: ...

class LayerNorm(Module):
    def __init__(self, first_axis: int = 1, epsilon: float = 1e-05) -> None: ...

class Dropout(Module):
    def __init__(self, probability: float = 0.5) -> None: ...

class RandomCrop2d(Module):
    def __init__(self, size: int | Sequence[int]) -> None: ...

class FadingNoiseChannels(Module):
    def __init__(self, count: int, deviation: float = 1.0, whole_picture: bool = False) -> None: ...

class MaxPool2d(Module):
    def __init__(self, window: int | Sequence[int], stride: int | Sequence[int] = 0, padding: int | Sequence[int] = 0) -> None: ...

class AvgPool2d(Module):
    def __init__(self, window: int | Sequence[int], stride: int | Sequence[int] = 0, padding: int | Sequence[int] = 0) -> None: ...
