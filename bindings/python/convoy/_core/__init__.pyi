from collections.abc import Callable, Sequence
import os
from typing import Any, overload

from convoy._core import (
    hosted as hosted,
    nn as nn,
    ops as ops,
    optim as optim
)
import convoy._typing


version: str = '0.1.0'

class Error(Exception):
    pass

class ShapeError(Error, ValueError):
    pass

class UsageError(Error, ValueError):
    pass

class FileError(Error, OSError):
    pass

class OutOfMemoryError(Error, MemoryError):
    pass

class Tensor:
    """An array on a device. Pictures are [N, C, H, W]."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> str: ...

    @property
    def device(self) -> str: ...

    def to(self, dtype: str | None = None, *, device: str | None = None) -> Tensor:
        """
        The tensor itself if it has that type and device, and otherwise a copy.
        """

    def clone(self) -> Tensor: ...

    def item(self) -> float: ...

    def __float__(self) -> float: ...

    def __bool__(self) -> bool: ...

    def __rmatmul__(self, arg: convoy._typing.Array, /) -> Tensor: ...

    def assign(self, value: convoy._typing.Array) -> None:
        """Overwrites the elements."""

    def __neg__(self) -> Tensor: ...

    def __matmul__(self, arg: convoy._typing.Array, /) -> Tensor: ...

    def __repr__(self) -> str: ...

    def __add__(self, arg: float | convoy._typing.Array, /) -> Tensor: ...

    def __radd__(self, arg: float | convoy._typing.Array, /) -> Tensor: ...

    def __sub__(self, arg: float | convoy._typing.Array, /) -> Tensor: ...

    def __rsub__(self, arg: float | convoy._typing.Array, /) -> Tensor: ...

    def __mul__(self, arg: float | convoy._typing.Array, /) -> Tensor: ...

    def __rmul__(self, arg: float | convoy._typing.Array, /) -> Tensor: ...

    def __truediv__(self, arg: float | convoy._typing.Array, /) -> Tensor: ...

    def __rtruediv__(self, arg: float | convoy._typing.Array, /) -> Tensor: ...

    def __dlpack__(self, *, stream: int | None = None, max_version: object | None = None, dl_device: tuple[int, int] | None = None, copy: bool | None = None) -> object: ...

    def __dlpack_device__(self) -> tuple[int, int]: ...

    def numpy(self) -> convoy._typing.NumpyArray:
        """On the CPU, the same memory; from a GPU, a copy."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> convoy._typing.NumpyArray: ...

    __array_priority__: int = 100

def from_dlpack(array: convoy._typing.Array) -> Tensor:
    """A tensor with the array's own memory, unless that is read-only."""

def seed(value: int) -> None:
    """Restarts the generator behind initial weights and random operators."""

def set_threads(count: int) -> None:
    """Sets how many threads the CPU's kernels use."""

def is_available(device: str) -> bool:
    """Whether this build, on this machine, can use a device such as 'cuda'."""

def synchronize(device: str = 'auto') -> None:
    """Waits until the device has done all that Convoy gave it."""

class Plans:
    def __init__(self, bfloat16: bool, deterministic: bool) -> None: ...

    def run(self, body: Callable[[Sequence[Tensor]], Sequence[Tensor]], arguments: Sequence[convoy._typing.Array]) -> list[Tensor]: ...

@overload
def grad(loss: Tensor, inputs: Sequence[Tensor]) -> list[Tensor]:
    """The gradients of a scalar, inside compile."""

@overload
def grad(loss: Callable[[], Tensor], inputs: Sequence[Tensor]) -> list[Tensor]:
    """
    The gradients of the scalar that a function computes, for tensors that it uses.
    """

class Progress:
    @property
    def step(self) -> int: ...

    @property
    def steps(self) -> int: ...

    @property
    def epoch(self) -> int:
        """From 1."""

    @property
    def epochs(self) -> int: ...

    @property
    def ends_epoch(self) -> bool: ...

    @property
    def loss(self) -> float:
        """The mean over this epoch's steps so far."""

    @property
    def skipped_steps(self) -> int: ...

    @property
    def seconds(self) -> float: ...

def fit(module: nn.Module, inputs: convoy._typing.Array, targets: convoy._typing.Array, loss: Callable[[Tensor, Tensor], Tensor], *, epochs: int = 1, steps: int = 0, batch: int = 128, optimizer: optim.Sgd | optim.Momentum | optim.Adam | optim.AdamW | optim.Adagrad | optim.RmsProp | optim.Muon | None = None, max_gradient_norm: float = 0.0, weight_clip: float = 0.0, average_decay: float = 0.0, warmup: float = 0.2, decay: str = 'linear', seed: int = 0, bfloat16: bool = False, deterministic: bool = False, callback: Callable[[Progress], bool | None] | None = None) -> Progress:
    """
    Trains a module on the arrays' device, by default with Adam, and leaves it in evaluation mode.

    A callback that returns False ends the run.
    """

def tags_in_cells(cells: Sequence[str], known: Sequence[str]) -> tuple[tuple[list[str], list[list[int]]], list[str]]: ...

class TrainResult:
    @property
    def finished(self) -> bool: ...

    @property
    def device(self) -> str: ...

    @property
    def progress(self) -> Progress: ...

    @property
    def scores(self) -> dict[str, float]: ...

def train(data: str | os.PathLike | Sequence[convoy._typing.Array | None], output: str | os.PathLike, settings: str, files: Sequence[str | os.PathLike | None], device: str, checkpoint_every: float, resume: bool, overwrite: bool, force: bool, callback: Callable[[Progress], bool | None] | None, say: Callable[[str, str], None]) -> TrainResult: ...

def save_network(path: str | os.PathLike, module: nn.Module, example: convoy._typing.Array) -> None:
    """
    Saves any module, for load_network. The example's sizes are not stored.
    """

def save_classifier(path: str | os.PathLike, module: nn.Module, input_shape: Sequence[int], classes: Sequence[str] = (), *, mean: Sequence[float] | None = None, deviation: Sequence[float] | None = None) -> None:
    """
    Saves a model for load and the command line.

    Its network takes [C, H, W], as (pixels - mean) / deviation for pixels from 0 to 1.
    """

def load_network(path: str | os.PathLike, device: str = 'cpu') -> nn.Module:
    """
    The network of any model or ONNX file, without its preprocessing, in evaluation mode.
    """

class Prediction:
    @property
    def input(self) -> str: ...

    @property
    def values(self) -> list[float]: ...

    @property
    def labels(self) -> list[str]: ...

    @property
    def score(self) -> float | None: ...

    @property
    def boxes(self) -> list[tuple[int, float, float, float, float, float]]: ...

    @property
    def picture(self) -> Tensor | None: ...

class Model:
    def __init__(self, file: bytes | str | os.PathLike, device: str, bfloat16: bool, overrides: str, tile: int, embed: bool) -> None: ...

    @property
    def task(self) -> str: ...

    @property
    def names(self) -> list[str]: ...

    @property
    def thresholds(self) -> list[float]: ...

    @property
    def input_shape(self) -> list[int]: ...

    @property
    def warnings(self) -> list[str]: ...

    def predict_file(self, path: str | os.PathLike) -> list[Prediction]: ...

    def predict_array(self, samples: convoy._typing.Array) -> list[Prediction]: ...

    def predict_pixels(self, pictures: Sequence[convoy._typing.Array], is_bgr: bool) -> list[Prediction]: ...

    def run(self, inputs: Sequence[convoy._typing.Array]) -> list[Tensor]: ...
