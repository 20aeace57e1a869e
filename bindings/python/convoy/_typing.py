import os
from typing import Any, Protocol, TypeAlias

from numpy.typing import NDArray

NumpyArray: TypeAlias = NDArray[Any]
Path: TypeAlias = str | os.PathLike[str]


class Array(Protocol):
    """A Tensor, or an array of NumPy, PyTorch, CuPy, JAX or any other library with DLPack."""

    @property
    def __dlpack__(self) -> Any: ...
