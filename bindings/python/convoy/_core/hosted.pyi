from collections.abc import Callable, Sequence

import convoy._core


class Plan:
    @staticmethod
    def of(body: Callable[[Sequence[convoy._core.Tensor]], Sequence[convoy._core.Tensor]], inputs: Sequence[tuple[str, Sequence[int]]], device: str) -> Plan: ...

    @property
    def outputs(self) -> list[tuple[str, list[int]]]: ...

    @property
    def arena_bytes(self) -> int: ...

    def run(self, inputs: Sequence[int], outputs: Sequence[int], arena: int, stream: int) -> None: ...

class Passes:
    @staticmethod
    def of(body: Callable[[Sequence[convoy._core.Tensor]], Sequence[convoy._core.Tensor]], inputs: Sequence[tuple[str, Sequence[int]]], device: str, wanted: Sequence[int]) -> Passes: ...

    @property
    def forward(self) -> Plan: ...

    @property
    def kept(self) -> list[int]: ...

    @property
    def backward(self) -> Plan: ...

def moments(x: convoy._core.Tensor, rank: int, ranks: int) -> convoy._core.Tensor:
    """What the ranks sum, so that each has the moments of all."""

def normalize(x: convoy._core.Tensor, moments: convoy._core.Tensor, weight: convoy._core.Tensor, bias: convoy._core.Tensor, epsilon: float) -> list[convoy._core.Tensor]:
    """
    The result, the statistics, and the batch's mean and unbiased variance.
    """

def sums(x: convoy._core.Tensor, dy: convoy._core.Tensor, statistics: convoy._core.Tensor) -> list[convoy._core.Tensor]:
    """This rank's gradients of the bias and of the weight."""

def input_grad(operands: Sequence[convoy._core.Tensor]) -> list[convoy._core.Tensor]:
    """
    Of x, dy, the statistics, the weight, and those two summed over the ranks.
    """
