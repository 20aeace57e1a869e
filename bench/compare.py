"""Times steps of Convoy and of its peers in turn, and prints the ratios as a table.

A workload is a named network, or one of torchvision's classifiers, which Convoy reads from ONNX.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
WORKLOADS = ["mlp", "lenet", "small", "speednet", "espcn", "alexnet", "resnet18", "resnet50"]
NAMED = [*WORKLOADS, "unet", "separable"]
# The standard batches of the larger workloads would take minutes a step on a CPU.
CPU_BATCHES = {"speednet": 64, "espcn": 8, "alexnet": 16, "resnet18": 16, "resnet50": 8}
DEFAULT_MODES = {"cpu": ["eager", "compile"], "cuda": ["compile"]}
# PyTorch frees its activations in every step. This has glibc keep that memory, which spares
# PyTorch the page faults.
KEEP_FREED_MEMORY = {"MALLOC_TRIM_THRESHOLD_": "4000000000", "MALLOC_MMAP_THRESHOLD_": "1000000000"}


Figures = dict[str, float]


def figures_of(command: list[str]) -> Figures:
    environment = os.environ | KEEP_FREED_MEMORY
    figures: Figures = json.loads(subprocess.check_output(command, env=environment))
    return figures


def compare(flags: list[str], convoy: str, modes: list[str], rounds: int) -> list[Figures]:
    """The median round of Convoy, and then of the peer in each mode."""
    with tempfile.TemporaryDirectory() as folder:
        subject = flags[0] if flags[0] in NAMED else f"{folder}/{flags[0]}.onnx"
        if subject != flags[0]:
            subprocess.check_call(
                [sys.executable, "-Wignore", HERE / "export.py", flags[0], subject]
            )
        ours = [convoy, "bench", subject, *flags[1:], "--json"]
        peer = [sys.executable, str(HERE / "step_time.py"), *flags]
        commands = [ours, *([*peer, mode] for mode in modes)]
        runs = [[figures_of(command) for command in commands] for _ in range(rounds)]
    return [
        sorted(column, key=lambda figures: figures["step_ms"])[rounds // 2]
        for column in zip(*runs, strict=True)
    ]


def cells_of(figures: Figures) -> str:
    peak = figures["peak_mib"]
    return f" {figures['step_ms']:.3g} | {f'{peak:.0f}' if peak else ''} |"


def add_common_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--convoy", default=str(HERE.parent / "build/bin/convoy"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=WORKLOADS)
    parser.add_argument("--device", choices=DEFAULT_MODES, help="by default, a GPU if there is one")
    parser.add_argument("--modes", nargs="+", choices=["eager", "graph", "compile"])
    parser.add_argument("--batch", type=int)
    parser.add_argument("--infer", action="store_true")
    add_common_arguments(parser)
    arguments = parser.parse_args()
    device = arguments.device or ("cuda" if Path("/dev/nvidiactl").exists() else "cpu")
    modes = arguments.modes or DEFAULT_MODES[device]

    headings = "".join(f" {mode}, ms | MiB | ratio |" for mode in modes)
    print(f"| workload | batch | Convoy, ms | MiB |{headings}")
    print("|---|---|---|---|" + "---|---|---|" * len(modes))
    for workload in arguments.workloads:
        batch = arguments.batch or (CPU_BATCHES.get(workload) if device == "cpu" else None)
        if workload not in NAMED:
            batch = batch or (8 if device == "cpu" else 128)
        flags = [workload, "--device", device]
        flags += ["--batch", str(batch)] if batch else []
        flags += ["--infer"] if arguments.infer else []
        ours, *theirs = compare(flags, arguments.convoy, modes, arguments.rounds)
        cells = "".join(f"{cells_of(t)} {t['step_ms'] / ours['step_ms']:.2f} |" for t in theirs)
        print(f"| {workload} | {ours['batch']} |{cells_of(ours)}{cells}", flush=True)


if __name__ == "__main__":
    main()
