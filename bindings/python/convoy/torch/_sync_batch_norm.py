"""Batch norm over the batches of all ranks of torch.distributed."""

from typing import Any

import torch
import torch.distributed as dist
from torch.nn.modules.batchnorm import _BatchNorm

from .. import _core
from .._core import hosted
from ._plans import as_pictures, computable, like, native, outside_graphs, refuse_second_order, run


def _input_grad(*operands: _core.Tensor) -> list[_core.Tensor]:
    return hosted.input_grad(operands)


class _Normalize(torch.autograd.Function):
    """One sum over the ranks each way."""

    @staticmethod
    def forward(
        ctx: Any, x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor, eps: float, group: Any
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        (moments,) = run(hosted.moments, [x], dist.get_rank(group), dist.get_world_size(group))
        dist.all_reduce(moments, group=group)
        y, statistics, mean, variance = run(hosted.normalize, [x, moments, weight, bias], eps)
        ctx.save_for_backward(x, statistics, weight)
        ctx.mark_non_differentiable(mean, variance)
        ctx.group = group
        return y, mean, variance

    @staticmethod
    def backward(ctx: Any, dy: torch.Tensor, *_: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        refuse_second_order()
        x, statistics, weight = ctx.saved_tensors
        dy = native(dy)
        # These stay this rank's own terms, for DistributedDataParallel to average.
        bias_grad, weight_grad = run(hosted.sums, [x, dy, statistics])
        dx = None
        if ctx.needs_input_grad[0]:
            sums = torch.stack([bias_grad, weight_grad])
            dist.all_reduce(sums, group=ctx.group)
            (dx,) = run(_input_grad, [x, dy, statistics, weight, sums[0], sums[1]])
        return dx, weight_grad, bias_grad, None, None


class SyncBatchNorm(_BatchNorm):
    """Batch norm of the joined batch, for [N, C, ...], on the CPU or a GPU.

    The ranks' batches may be unequal or empty. It has the state dict of nn.BatchNorm2d, and is the
    same as that in evaluation or without other ranks.
    """

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        process_group: Any = None,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(num_features, eps, momentum, affine, track_running_stats, device, dtype)
        self.process_group = process_group

    def _check_input_dim(self, x: torch.Tensor) -> None:
        if x.dim() < 2 or x.shape[1] != self.num_features:
            raise _core.ShapeError(f"expected [N, {self.num_features}, ...], not {list(x.shape)}")

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        is_distributed = dist.is_available() and dist.is_initialized()
        if not (self.training and is_distributed and dist.get_world_size(self.process_group) > 1):
            return super().forward(x)
        return self._train_together(x)

    @outside_graphs
    def _train_together(self, x: torch.Tensor) -> torch.Tensor:
        self._check_input_dim(x)
        pictures = native(computable(as_pictures(x)))
        wide = torch.promote_types(pictures.dtype, torch.float32)

        def values_of(parameter: torch.Tensor | None, otherwise: float) -> torch.Tensor:
            if parameter is None:
                return pictures.new_full([self.num_features], otherwise, dtype=wide)
            return parameter.to(wide)

        y, mean, variance = _Normalize.apply(
            pictures,
            values_of(self.weight, 1),
            values_of(self.bias, 0),
            self.eps,
            self.process_group,
        )
        if self.track_running_stats and self.running_mean is not None:
            self._follow(mean, variance)
        return like(y if x.dim() == 4 else y.reshape(x.shape), x)

    def _follow(self, mean: torch.Tensor, variance: torch.Tensor) -> None:
        self.num_batches_tracked.add_(1)
        share = 1 / float(self.num_batches_tracked) if self.momentum is None else self.momentum
        self.running_mean.lerp_(mean.to(self.running_mean.dtype), share)
        self.running_var.lerp_(variance.to(self.running_var.dtype), share)

    @classmethod
    def convert_sync_batchnorm(
        cls, module: torch.nn.Module, process_group: Any = None
    ) -> torch.nn.Module:
        """Replaces each of PyTorch's batch norms with one that has its very tensors.

        A subclass with a forward of its own, such as one with an activation, is an error.
        """
        if not isinstance(module, _BatchNorm):
            for name, child in module.named_children():
                module.add_module(name, cls.convert_sync_batchnorm(child, process_group))
            return module
        plain = (_BatchNorm.forward, torch.nn.SyncBatchNorm.forward, SyncBatchNorm.forward)
        if type(module).forward not in plain:
            raise _core.UsageError(f"{type(module).__name__} does more than a batch norm")
        if isinstance(module, torch.nn.modules.lazy.LazyModuleMixin):
            raise _core.UsageError("a lazy batch norm must see an input before it is converted")
        converted = cls(
            module.num_features,
            module.eps,
            module.momentum,
            module.affine,
            module.track_running_stats,
            process_group,
        )
        for name in ("weight", "bias", "running_mean", "running_var", "num_batches_tracked"):
            setattr(converted, name, getattr(module, name))
        return converted.train(module.training)


convert_sync_batchnorm = SyncBatchNorm.convert_sync_batchnorm
