"""Times the memory-bound operators on the CPU, forward plus backward, beside PyTorch's."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import timeit

import torch
from compare import KEEP_FREED_MEMORY, add_common_arguments
from expressions import OPERATORS, Operator, dense


def pytorch_ms(operator: Operator, batch: int) -> float:
    x = dense(torch.randn(batch, *operator.sample)).requires_grad_()
    channels = torch.full(operator.sample[:1], 0.5)
    dy = torch.randn_like(operator.apply(x, channels))

    def step() -> None:
        (dx,) = torch.autograd.grad(operator.apply(x, channels), x, dy)
        dense(dx)

    return 1e3 * statistics.median(timeit.repeat(step, number=1, repeat=9))


def main() -> None:
    if not KEEP_FREED_MEMORY.items() <= os.environ.items():
        os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | KEEP_FREED_MEMORY)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("operators", nargs="*", default=list(OPERATORS))
    parser.add_argument("--batch", type=int, default=4)
    add_common_arguments(parser)
    given = parser.parse_args()
    print("| operator | Convoy, ms | PyTorch, ms | ratio |\n|---|---|---|---|")
    for name in given.operators:
        command = [given.convoy, "bench", name, "--device=cpu", f"--batch={given.batch}", "--json"]
        rounds = [
            (
                json.loads(subprocess.check_output(command))["step_ms"],
                pytorch_ms(OPERATORS[name], given.batch),
            )
            for _ in range(given.rounds)
        ]
        ours, theirs = map(statistics.median, zip(*rounds, strict=True))
        print(f"| {name} | {ours:.3g} | {theirs:.3g} | {theirs / ours:.2f} |", flush=True)


if __name__ == "__main__":
    main()
