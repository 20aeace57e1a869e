from collections.abc import Sequence
from typing import overload

import convoy._core
import convoy._core.nn
import convoy._typing


class Sgd:
    def __init__(self, rate: float = 0.001, *, momentum: float = 0.0, nesterov: bool = False, weight_decay: float = 0.0) -> None: ...

class Momentum:
    def __init__(self, rate: float = 0.001, *, momentum: float = 0.9, weight_decay: float = 0.0) -> None: ...

class Adam:
    def __init__(self, rate: float = 0.001, *, beta1: float = 0.9, beta2: float = 0.999, epsilon: float = 1e-08, weight_decay: float = 0.0) -> None: ...

class AdamW:
    def __init__(self, rate: float = 0.001, *, beta1: float = 0.9, beta2: float = 0.999, epsilon: float = 1e-08, weight_decay: float = 0.01) -> None: ...

class Adagrad:
    def __init__(self, rate: float = 0.01, *, epsilon: float = 0.0, weight_decay: float = 0.0) -> None: ...

class RmsProp:
    def __init__(self, rate: float = 0.01, *, smoothing: float = 0.99, epsilon: float = 1e-06, weight_decay: float = 0.0) -> None: ...

class Muon:
    def __init__(self, rate: float = 0.01, *, momentum: float = 0.9, iterations: int = 5, weight_decay: float = 0.0) -> None: ...

class Optimizer:
    """
    Updates a module or a list of tensors. A step that is not finite changes nothing.
    """

    @overload
    def __init__(self, trained: convoy._core.nn.Module, rule: Sgd | Momentum | Adam | AdamW | Adagrad | RmsProp | Muon, *, max_gradient_norm: float = 0.0, weight_clip: float = 0.0) -> None: ...

    @overload
    def __init__(self, trained: Sequence[convoy._core.Tensor], rule: Sgd | Momentum | Adam | AdamW | Adagrad | RmsProp | Muon, *, max_gradient_norm: float = 0.0, weight_clip: float = 0.0) -> None: ...

    def minimize(self, loss: convoy._core.Tensor) -> convoy._core.Tensor:
        """One step, inside compile. Gives 1 if the step was finite."""

    def accumulate(self, loss: convoy._core.Tensor) -> convoy._core.Tensor:
        """Adds a loss's gradients to a sum, inside compile."""

    def step(self, gradients: Sequence[convoy._typing.Array] | None = None) -> convoy._core.Tensor:
        """One step against these gradients, or else against that sum."""

    def set_rate(self, rate: float) -> None: ...

    def configure(self, parameter: convoy._core.Tensor, *, rate_factor: float = 1.0, weight_decay: float | None = None, clip: float | None = None, frozen: bool = False) -> None: ...

class MovingAverage:
    def __init__(self, module: convoy._core.nn.Module, decay: float) -> None: ...

    def update(self) -> None: ...

    def apply(self) -> None:
        """Overwrites the module's state."""
