"""Times convoy.torch against PyTorch's own ways to the same result, forward plus backward.

It needs the Python package, and a GPU. Each input is bfloat16, in both of PyTorch's layouts.
Each is timed with autograd's own thread, and without it: waking that thread is paid once for a
whole network's backward pass, and on some machines takes longer than these kernels.
"""

import json
from collections.abc import Callable

import convoy.torch as ct
import torch
from expressions import median
from models import PartitionedLrn
from triton.testing import do_bench

Layer = Callable[[torch.Tensor], torch.Tensor]


def by_selection(x: torch.Tensor) -> torch.Tensor:
    """The median of nine from minima and maxima, which torch.compile can fuse."""

    def middle(a: torch.Tensor, b: torch.Tensor, c: torch.Tensor) -> torch.Tensor:
        return a.minimum(b).maximum(a.maximum(b).minimum(c))

    def beside(values: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        return values.roll(1, 3), values, values.roll(-1, 3)

    above, below = x.roll(1, 2), x.roll(-1, 2)
    lows = beside(above.minimum(x).minimum(below))
    highs = beside(above.maximum(x).maximum(below))
    return middle(
        lows[0].maximum(lows[1]).maximum(lows[2]),
        middle(*beside(middle(above, x, below))),
        highs[0].minimum(highs[1]).minimum(highs[2]),
    )


# The input's shape, Convoy's layer, and PyTorch's ways.
CASES: dict[str, tuple[tuple[int, ...], Layer, dict[str, Layer]]] = {
    "response norm": (
        (256, 96, 55, 55),
        ct.LocalResponseNorm(5, 5e-4, 0.75, 2),
        {"built in": torch.nn.LocalResponseNorm(5, 5e-4, 0.75, 2), "slices": PartitionedLrn(1)},
    ),
    "response norm in two partitions": (
        (256, 96, 55, 55),
        ct.LocalResponseNorm(5, 5e-4, 0.75, 2, partitions=2),
        {"slices": PartitionedLrn(2)},
    ),
    "median": ((16, 16, 512, 512), ct.Median3x3(), {"windows": median, "selection": by_selection}),
}


def milliseconds(layer: Layer, x: torch.Tensor) -> list[float]:
    dy = torch.randn_like(layer(x))
    times = []
    for has_thread in (True, False):
        with torch.autograd.set_multithreading_enabled(has_thread):
            time = do_bench(lambda: torch.autograd.grad(layer(x), x, dy), return_mode="median")
        times.append(round(time, 3))
    return times


def main() -> None:
    for name, (shape, ours, ways) in CASES.items():
        for layout in (torch.channels_last, torch.contiguous_format):
            x = torch.randn(shape, device="cuda", dtype=torch.bfloat16).to(memory_format=layout)
            x.requires_grad_()
            times = {"convoy": milliseconds(ours, x)}
            for way, theirs in ways.items():
                torch.testing.assert_close(ours(x), theirs(x), atol=0.02, rtol=0.02)
                torch.compiler.reset()
                times[way] = milliseconds(theirs, x)
                times[f"{way}, compiled"] = milliseconds(torch.compile(theirs), x)
            print(json.dumps({"layer": name, "layout": str(layout), "ms": times}), flush=True)


if __name__ == "__main__":
    main()
