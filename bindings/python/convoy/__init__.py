"""Convoy trains and runs convolutional networks."""

from . import nn, ops, optim
from ._core import (
    Error,
    FileError,
    OutOfMemoryError,
    Progress,
    ShapeError,
    Tensor,
    UsageError,
    fit,
    grad,
    is_available,
    load_network,
    save_classifier,
    save_network,
    seed,
    set_threads,
    synchronize,
)
from ._core import version as __version__
from ._model import Detection, Model, Prediction, load
from ._tensors import compile, tensor
from ._training import Cancelled, train

__all__ = [
    "Cancelled",
    "Detection",
    "Error",
    "FileError",
    "Model",
    "OutOfMemoryError",
    "Prediction",
    "Progress",
    "ShapeError",
    "Tensor",
    "UsageError",
    "__version__",
    "compile",
    "fit",
    "grad",
    "is_available",
    "load",
    "load_network",
    "nn",
    "ops",
    "optim",
    "save_classifier",
    "save_network",
    "seed",
    "set_threads",
    "synchronize",
    "tensor",
    "train",
]
