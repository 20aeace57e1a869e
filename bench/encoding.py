"""Times convoy.torch's Encoding against PyTorch's compiled forms, forward plus backward.

It needs the Python package, and a GPU. Memory is the allocator's peak, beyond the operands.
"""

import json
from collections.abc import Callable

import convoy.torch as ct
import torch
from torch import Tensor
from triton.testing import do_bench

Form = Callable[[Tensor, Tensor, Tensor], Tensor]


def by_residuals(x: Tensor, codewords: Tensor, scale: Tensor) -> Tensor:
    residuals = x.flatten(2).mT[:, :, None] - codewords
    shares = (scale * residuals.square().sum(3)).softmax(2)
    return (shares[..., None] * residuals).sum(1).to(x.dtype)


def by_products(x: Tensor, codewords: Tensor, scale: Tensor) -> Tensor:
    rows = x.flatten(2).mT
    squares = rows.float().square().sum(2, keepdim=True) + codewords.square().sum(1)
    shares = (scale * (squares - 2 * (rows @ codewords.mT.to(x.dtype)))).softmax(2)
    return (shares.to(x.dtype).mT @ rows - shares.sum(1)[..., None] * codewords).to(x.dtype)


def measure(form: Form, operands: tuple[Tensor, Tensor, Tensor]) -> dict[str, float]:
    dy = torch.randn_like(form(*operands))

    def step() -> None:
        torch.autograd.grad(form(*operands), operands, dy)

    with torch.autograd.set_multithreading_enabled(False):
        time = do_bench(step, return_mode="median")
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    step()
    return {"ms": round(time, 3), "mib": (torch.cuda.max_memory_allocated() - before) >> 20}


def main() -> None:
    layer = ct.Encoding(512, 32).cuda()
    for dtype in (torch.bfloat16, torch.float32):
        x = torch.randn(16, 512, 60, 60, device="cuda", dtype=dtype)
        x = x.to(memory_format=torch.channels_last).requires_grad_()
        operands = x, layer.codewords, layer.scale
        figures = {"convoy": measure(ct.encoding, operands)}
        for form in (by_products, by_residuals):
            torch.compiler.reset()
            compiled = torch.compile(form)
            expected = compiled(*operands).float()
            error = (ct.encoding(*operands) - expected).norm() / expected.norm()
            assert error < 0.02, error
            figures[form.__name__] = measure(compiled, operands)
        print(json.dumps({"dtype": str(dtype), **figures}), flush=True)


if __name__ == "__main__":
    main()
