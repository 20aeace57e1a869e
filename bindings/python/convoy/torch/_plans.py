"""Runs Convoy's plans on PyTorch's tensors.

A GPU's kernel can take less time than the Python that starts it, so a call does little here.
"""

import functools
import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, TypeVar, cast

import torch
from torch.fx.experimental.proxy_tensor import get_proxy_mode

from .. import _core
from .._core import hosted

# What a plan is made from: a function of convoy.Tensors, followed by constants.
Operator = Callable[..., _core.Tensor | list[_core.Tensor]]
# From the shape of a contiguous tensor to one under which its memory is in Convoy's layout.
View = Callable[[tuple[int, ...]], tuple[int, ...]]

Function = TypeVar("Function", bound=Callable[..., Any])

_ALIGNMENT = 16


def outside_graphs(function: Function) -> Function:
    """torch.compile cannot see through addresses."""
    return cast(Function, torch.compiler.disable(function))


def _format_for(rank: int) -> torch.memory_format:
    return torch.channels_last if rank == 4 else torch.contiguous_format


def native(x: torch.Tensor, view: View | None = None) -> torch.Tensor:
    """In the layout of Convoy's kernels. Most often it is x itself."""
    layout = torch.contiguous_format if view else _format_for(x.dim())
    x = x.contiguous(memory_format=layout)
    return x if x.data_ptr() % _ALIGNMENT == 0 else x.clone(memory_format=layout)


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
    if y.dtype != x.dtype:
        y = y.to(x.dtype)
    return y.contiguous() if x.is_contiguous() else y


class _Call(NamedTuple):
    """All that decides a plan."""

    operator: Operator
    constants: tuple[Hashable, ...]
    inputs: tuple[tuple[torch.dtype, tuple[int, ...], torch.device], ...]
    view: View | None

    @property
    def device(self) -> torch.device:
        devices = [device for _, _, device in self.inputs]
        if devices[0].type not in ("cpu", "cuda") or len(set(devices)) > 1:
            listed = ", ".join(map(str, devices))
            raise _core.ShapeError(f"the tensors must be on the CPU or on one GPU, not on {listed}")
        return devices[0]

    @property
    def specs(self) -> list[tuple[str, Sequence[int]]]:
        return [
            (str(dtype).removeprefix("torch."), self.view(shape) if self.view else shape)
            for dtype, shape, _ in self.inputs
        ]

    def body(self, tensors: Sequence[_core.Tensor]) -> list[_core.Tensor]:
        results = self.operator(*tensors, *self.constants)
        return results if isinstance(results, list) else [results]


def _call_of(
    operator: Operator,
    constants: tuple[Hashable, ...],
    tensors: Sequence[torch.Tensor],
    view: View | None = None,
) -> _Call:
    inputs = tuple([(x.dtype, tuple(map(int, x.shape)), x.device) for x in tensors])
    return _Call(operator, constants, inputs, view)


def _require_real(tensors: Sequence[torch.Tensor]) -> None:
    """A trace would record allocations and nothing else, and a fake tensor has no memory."""
    is_traced = torch.jit.is_tracing() or get_proxy_mode() is not None
    if is_traced or any(
        type(x) is not torch.Tensor and x.untyped_storage().device.type == "meta" for x in tensors
    ):
        raise _core.Error("Convoy's layers cannot be traced or exported by PyTorch")


class _Runner:
    def __init__(self, plan: hosted.Plan, call: _Call) -> None:
        self._plan = plan
        self._device = call.device
        self._gpu = call.device.index if call.device.type == "cuda" else None
        self._arena_bytes = plan.arena_bytes
        self._outputs = [
            (call.inputs[0][1], getattr(torch, dtype), torch.contiguous_format)
            if call.view
            else (shape, getattr(torch, dtype), _format_for(len(shape)))
            for dtype, shape in plan.outputs
        ]

    def __call__(self, inputs: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        device = self._device
        outputs = [
            torch.empty(shape, dtype=dtype, device=device, memory_format=layout)
            for shape, dtype, layout in self._outputs
        ]
        _require_real([*inputs, *outputs])
        arena = None
        if self._arena_bytes:
            arena = torch.empty(self._arena_bytes, dtype=torch.uint8, device=device)
        self._plan.run(
            [x.data_ptr() for x in inputs],
            [y.data_ptr() for y in outputs],
            0 if arena is None else arena.data_ptr(),
            # As Triton asks for it. torch.cuda.current_stream takes longer than a launch.
            0 if self._gpu is None else torch._C._cuda_getCurrentRawStream(self._gpu),
        )
        return outputs


@functools.lru_cache(maxsize=512)
def _plan(call: _Call) -> _Runner:
    return _Runner(hosted.Plan.of(call.body, call.specs, str(call.device)), call)


@functools.lru_cache(maxsize=512)
def _passes(call: _Call, wanted: tuple[bool, ...]) -> tuple[_Runner, list[int], _Runner]:
    places = [place for place, is_wanted in enumerate(wanted) if is_wanted]
    passes = hosted.Passes.of(call.body, call.specs, str(call.device), places)
    return _Runner(passes.forward, call), passes.kept, _Runner(passes.backward, call)


def run(
    operator: Operator, tensors: Sequence[torch.Tensor], *constants: Hashable
) -> list[torch.Tensor]:
    """Without autograd."""
    inputs = [native(x) for x in tensors]
    return _plan(_call_of(operator, constants, inputs))(inputs)


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, call: _Call, *inputs: torch.Tensor) -> torch.Tensor:
        forward, kept, run_backward = _passes(call, ctx.needs_input_grad[1:])
        ctx.plan = run_backward, call.view
        values = [*inputs, *forward(inputs)]
        ctx.save_for_backward(*[values[place] for place in kept])
        return values[len(inputs)]

    @staticmethod
    def backward(ctx: Any, dy: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        refuse_second_order()
        run_backward, view = ctx.plan
        # A hook on saved tensors may have given them another layout.
        gradients = iter(run_backward([native(x, view) for x in (*ctx.saved_tensors, dy)]))
        return tuple([next(gradients) if needed else None for needed in ctx.needs_input_grad])


def refuse_second_order() -> None:
    if torch.is_grad_enabled():
        raise _core.Error("Convoy's gradients cannot be differentiated; leave out create_graph")


@outside_graphs
def apply(
    operator: Operator,
    tensors: Sequence[torch.Tensor],
    *constants: Hashable,
    view: View | None = None,
    widens_others: bool = False,
) -> torch.Tensor:
    """An operator with one result, with autograd. The first tensor decides the type.

    With a `view`, there is only that tensor, and the result has its shape. With `widens_others`,
    the others are float32 beside bfloat16.
    """
    x = native(computable(tensors[0]), view)
    dtype = torch.float32 if widens_others and x.dtype == torch.bfloat16 else x.dtype
    inputs = [x, *[native(other.to(dtype)) for other in tensors[1:]]]
    call = _call_of(operator, constants, inputs, view)
    if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in inputs):
        return like(_Differentiable.apply(call, *inputs), tensors[0])
    return like(_plan(call)(inputs)[0], tensors[0])
