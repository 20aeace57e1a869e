"""Making tensors, and compiling functions of them."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._core import Tensor
from ._typing import Array

Result = TypeVar("Result", bound=Tensor | Sequence[Tensor] | None)

# For the types that Convoy lacks: the narrowest that it has, and that holds their values.
_WIDER = {
    "bool": "uint8",
    "int8": "int32",
    "int16": "int32",
    "uint32": "int64",
    "uint64": "int64",
    "float16": "float32",
}


def as_array(data: Any) -> Array:
    """The data itself if Convoy can borrow it, and otherwise a copy that it can."""
    if hasattr(data, "__dlpack__") and not isinstance(data, np.ndarray):
        return cast(Array, data)
    array = np.asarray(data)
    dtype = np.dtype(_WIDER.get(array.dtype.name, array.dtype.name))
    if dtype == np.float64 and not isinstance(data, np.ndarray):
        dtype = np.dtype(np.float32)
    return np.require(array, dtype, "A")


def as_numpy(data: Any) -> NDArray[Any]:
    """Also for an array on a GPU."""
    if hasattr(data, "__dlpack__") and not isinstance(data, np.ndarray):
        return _core.from_dlpack(data).numpy()
    return np.asarray(data)


def tensor(data: Any, dtype: str | None = None, *, device: str | None = None) -> Tensor:
    """A Tensor of an array or of nested lists, whose floats become float32 by default.

    It shares a writable array's memory, unless the type or the device differs. To train or assign
    to one of four axes, clone it: Convoy writes those only in its own layout.
    """
    if dtype == "float64" and not hasattr(data, "__dlpack__"):
        data = np.asarray(data, np.float64)
    return _core.from_dlpack(as_array(data)).to(dtype, device=device)


def compile(
    function: Callable[..., Result], *, bfloat16: bool = False, deterministic: bool = False
) -> Callable[..., Result]:
    """Plans a function of tensors once for each set of shapes, and then replays it.

    It returns a Tensor, a sequence of them, or None. Its own code runs only when a plan is made, so
    a module keeps the mode that it had then: compile training and evaluation apart.
    """
    plans = _core.Plans(bfloat16, deterministic)
    pack: Callable[[list[Tensor]], Any] = tuple

    def body(arguments: Sequence[Tensor]) -> list[Tensor]:
        nonlocal pack
        result = function(*arguments)
        if result is None or isinstance(result, Tensor):
            pack = lambda results: results[0] if results else None  # noqa: E731
            return [] if result is None else [result]
        if not isinstance(result, Sequence) or not all(isinstance(y, Tensor) for y in result):
            raise TypeError(f"a compiled function returns Tensors or None, not {result!r}")
        pack = list if isinstance(result, list) else tuple
        return list(result)

    @functools.wraps(function, updated=())
    def compiled(*arguments: Array) -> Result:
        results = plans.run(body, arguments)
        return cast(Result, pack(results))

    return compiled
