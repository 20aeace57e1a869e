"""Runs Convoy's plans on PyTorch's tensors."""

import functools
import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar, cast

import torch
from torch.fx.experimental.proxy_tensor import get_proxy_mode

from .. import _core
from .._core import hosted

# What a plan is made from: a function of convoy.Tensors, followed by constants.
Operator = Callable[..., _core.Tensor | list[_core.Tensor]]
Specs = tuple[tuple[str, tuple[int, ...]], ...]

Function = TypeVar("Function", bound=Callable[..., Any])

_ALIGNMENT = 16


def outside_graphs(function: Function) -> Function:
    """torch.compile cannot see through addresses."""
    return cast(Function, torch.compiler.disable(function))


def _format_for(rank: int) -> torch.memory_format:
    return torch.channels_last if rank == 4 else torch.contiguous_format


def native(x: torch.Tensor) -> torch.Tensor:
    """In the layout of Convoy's kernels. Most often it is x itself."""
    x = x.contiguous(memory_format=_format_for(x.dim()))
    return x if x.data_ptr() % _ALIGNMENT == 0 else x.clone(memory_format=_format_for(x.dim()))


def computable(x: torch.Tensor) -> torch.Tensor:
    """Convoy has no float16, and has bfloat16 only on a GPU."""
    if x.dtype == torch.float16 or (x.dtype == torch.bfloat16 and not x.is_cuda):
        return x.float()
    return x


def as_pictures(x: torch.Tensor) -> torch.Tensor:
    """[N, C, ...] as [N, C, H, W]."""
    return x if x.dim() == 4 else x.reshape(x.shape[0], x.shape[1], math.prod(x.shape[2:]), 1)


def like(y: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
    """With the type and the memory format of x, as PyTorch's own layers answer."""
    y = y.to(x.dtype)
    return y.contiguous() if x.is_contiguous() else y


def _specs_of(tensors: Sequence[torch.Tensor]) -> Specs:
    device = tensors[0].device
    if device.type not in ("cpu", "cuda") or any(x.device != device for x in tensors):
        devices = ", ".join(str(x.device) for x in tensors)
        raise _core.ShapeError(f"the tensors must be on the CPU or on one GPU, not on {devices}")
    return tuple((str(x.dtype).removeprefix("torch."), tuple(map(int, x.shape))) for x in tensors)


def _body_of(
    operator: Operator, constants: tuple[Hashable, ...]
) -> Callable[[Sequence[_core.Tensor]], list[_core.Tensor]]:
    def body(tensors: Sequence[_core.Tensor]) -> list[_core.Tensor]:
        results = operator(*tensors, *constants)
        return results if isinstance(results, list) else [results]

    return body


class _Runner:
    def __init__(self, plan: hosted.Plan) -> None:
        self._plan = plan
        self._arena_bytes = plan.arena_bytes
        self._outputs = [(shape, getattr(torch, dtype)) for dtype, shape in plan.outputs]

    def __call__(self, inputs: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        device = inputs[0].device
        outputs = [
            torch.empty(shape, dtype=dtype, device=device, memory_format=_format_for(len(shape)))
            for shape, dtype in self._outputs
        ]
        arena = torch.empty(self._arena_bytes, dtype=torch.uint8, device=device)
        # A trace would record those allocations and nothing else, and a fake tensor has no memory.
        is_traced = torch.jit.is_tracing() or get_proxy_mode() is not None
        if is_traced or any(x.untyped_storage().device.type == "meta" for x in (*inputs, arena)):
            raise _core.Error("Convoy's layers cannot be traced or exported by PyTorch")
        self._plan.run(
            [x.data_ptr() for x in inputs],
            [y.data_ptr() for y in outputs],
            arena.data_ptr(),
            torch.cuda.current_stream(device).cuda_stream if device.type == "cuda" else 0,
        )
        return outputs


@functools.lru_cache(maxsize=512)
def _plan(
    operator: Operator, constants: tuple[Hashable, ...], specs: Specs, device: torch.device
) -> _Runner:
    return _Runner(hosted.Plan.of(_body_of(operator, constants), specs, str(device)))


@functools.lru_cache(maxsize=512)
def _passes(
    operator: Operator,
    constants: tuple[Hashable, ...],
    specs: Specs,
    device: torch.device,
    wanted: tuple[int, ...],
) -> tuple[_Runner, list[int], _Runner]:
    passes = hosted.Passes.of(_body_of(operator, constants), specs, str(device), wanted)
    return _Runner(passes.forward), passes.kept, _Runner(passes.backward)


def run(
    operator: Operator, tensors: Sequence[torch.Tensor], *constants: Hashable
) -> list[torch.Tensor]:
    """Without autograd."""
    inputs = [native(x) for x in tensors]
    return _plan(operator, constants, _specs_of(inputs), inputs[0].device)(inputs)


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, operator: Operator, constants: tuple[Hashable, ...], *inputs: torch.Tensor
    ) -> torch.Tensor:
        ctx.wanted = tuple(i for i, needed in enumerate(ctx.needs_input_grad[2:]) if needed)
        forward, kept, ctx.run_backward = _passes(
            operator, constants, _specs_of(inputs), inputs[0].device, ctx.wanted
        )
        values = [*inputs, *forward(inputs)]
        ctx.save_for_backward(*(values[place] for place in kept))
        return values[len(inputs)]

    @staticmethod
    def backward(ctx: Any, dy: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        refuse_second_order()
        # A hook on saved tensors may have given them another layout.
        gradients = ctx.run_backward([native(x) for x in (*ctx.saved_tensors, dy)])
        found = dict(zip(ctx.wanted, gradients, strict=True))
        return tuple(found.get(place - 2) for place in range(len(ctx.needs_input_grad)))


def refuse_second_order() -> None:
    if torch.is_grad_enabled():
        raise _core.Error("Convoy's gradients cannot be differentiated; leave out create_graph")


@outside_graphs
def apply(
    operator: Operator, tensors: Sequence[torch.Tensor], *constants: Hashable
) -> torch.Tensor:
    """An operator with one result, with autograd. The first tensor decides the type."""
    x = computable(tensors[0])
    inputs = [native(x), *(native(other.to(x.dtype)) for other in tensors[1:])]
    if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in inputs):
        return like(_Differentiable.apply(operator, constants, *inputs), tensors[0])
    return like(run(operator, inputs, *constants)[0], tensors[0])
