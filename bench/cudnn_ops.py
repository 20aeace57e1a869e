"""Times cuDNN's own memory-bound operators, forward plus backward, beside `convoy bench`'s.

The shapes are Convoy's, channels-last. cuDNN gets float16, for which it has the most kernels. Its
batch norm runs through PyTorch, and has no relu to do.
"""

import argparse
import ctypes
import json
import subprocess
from collections.abc import Callable
from pathlib import Path

import torch
from triton.testing import do_bench

CUDNN = ctypes.CDLL("libcudnn.so.9")
NHWC = PROPAGATE_NAN = SOFTMAX_ACCURATE = SOFTMAX_OF_CHANNELS = 1
HALF = 2
POOL_MAX = LRN_ACROSS_CHANNELS = 0
ONE, ZERO = (ctypes.byref(ctypes.c_float(value)) for value in (1, 0))
Shape = tuple[int, int, int, int]


def call(name: str, *arguments: object) -> None:
    if status := getattr(CUDNN, f"cudnn{name}")(*arguments):
        raise RuntimeError(f"cudnn{name} failed with status {status}")


def created(kind: str) -> ctypes.c_void_p:
    handle = ctypes.c_void_p()
    call(f"Create{kind}", ctypes.byref(handle))
    return handle


def pictures(shape: Shape) -> torch.Tensor:
    values = torch.randn(shape, device="cuda", dtype=torch.float16)
    return values.to(memory_format=torch.channels_last)


def both_ways(name: str, settings: list[object], x_shape: Shape, y_shape: Shape) -> float:
    """cuDNN's three functions of this form take their tensors in the same order."""
    tensors = [pictures(shape) for shape in (x_shape, x_shape, y_shape, y_shape)]
    described = []
    for tensor in tensors:
        descriptor = created("TensorDescriptor")
        call("SetTensor4dDescriptor", descriptor, NHWC, HALF, *tensor.shape)
        described.append([descriptor, ctypes.c_void_p(tensor.data_ptr())])
    x, dx, y, dy = described
    handle = created("")

    def run() -> None:
        call(f"{name}Forward", handle, *settings, ONE, *x, ZERO, *y)
        reread = [] if name == "Softmax" else x
        call(f"{name}Backward", handle, *settings, ONE, *y, *dy, *reread, ZERO, *dx)

    return float(do_bench(run, return_mode="median"))


def batch_norm() -> float:
    norm = torch.nn.BatchNorm2d(256).cuda()
    x, dy = pictures((256, 256, 56, 56)).requires_grad_(), pictures((256, 256, 56, 56))
    return float(do_bench(lambda: torch.autograd.grad(norm(x), x, dy), return_mode="median"))


def response_norm() -> float:
    window = created("LRNDescriptor")
    call("SetLRNDescriptor", window, 5, *map(ctypes.c_double, (5e-4, 0.75, 2)))
    shape = (256, 96, 55, 55)
    return both_ways("LRNCrossChannel", [window, LRN_ACROSS_CHANNELS], shape, shape)


def max_pool() -> float:
    window = created("PoolingDescriptor")
    call("SetPooling2dDescriptor", window, POOL_MAX, PROPAGATE_NAN, 3, 3, 1, 1, 2, 2)
    return both_ways("Pooling", [window], (256, 64, 112, 112), (256, 64, 56, 56))


def softmax() -> float:
    shape = (64, 32, 256, 256)
    return both_ways("Softmax", [SOFTMAX_ACCURATE, SOFTMAX_OF_CHANNELS], shape, shape)


OPERATORS: dict[str, Callable[[], float]] = {
    "batch_norm_relu": batch_norm,
    "lrn_builtin": response_norm,
    "max_pool_3x3_s2": max_pool,
    "channel_softmax": softmax,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--convoy", default=str(Path(__file__).parents[1] / "build/bin/convoy"))
    convoy = parser.parse_args().convoy
    print("| operator | Convoy, ms | cuDNN, ms |\n|---|---|---|")
    for name, milliseconds in OPERATORS.items():
        ours = json.loads(subprocess.check_output([convoy, "bench", name, "--json"]))["step_ms"]
        print(f"| {name} | {ours:.3g} | {milliseconds():.3g} |", flush=True)


if __name__ == "__main__":
    main()
