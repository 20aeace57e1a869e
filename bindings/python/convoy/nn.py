"""Layers. Where PyTorch has one, the parameters have its names, shapes and initial values."""

from collections.abc import Callable as _Callable

from ._core import Tensor as _Tensor
from ._core.nn import *  # noqa: F403
from ._core.nn import Module as _Module


class Sequential(_Module):
    """Layers in a row, named "0", "1" and so on. Each is a module, or a function of a tensor."""

    def __init__(self, *layers: _Callable[[_Tensor], _Tensor]) -> None:
        super().__init__()
        self._layers = layers
        for place, layer in enumerate(layers):
            setattr(self, str(place), layer)

    def forward(self, x: _Tensor) -> _Tensor:
        for layer in self._layers:
            x = layer(x)
        return x
