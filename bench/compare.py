"""Times steps of Convoy and of PyTorch in turn, and prints the ratios as a table."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
WORKLOADS = ["mlp", "lenet", "small", "speednet", "espcn", "alexnet", "resnet18", "resnet50"]
# The standard batches of the larger workloads would take minutes a step on a CPU.
CPU_BATCHES = {"speednet": 64, "espcn": 8, "alexnet": 16, "resnet18": 16, "resnet50": 8}
DEFAULT_MODES = {"cpu": ["eager"], "cuda": ["compile"]}


Figures = dict[str, float]


def figures_of(command: list[str]) -> Figures:
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    figures: Figures = json.loads(printed)
    return figures


def compare(flags: list[str], convoy: str, modes: list[str], rounds: int) -> list[Figures]:
    """The median round of Convoy, and then of PyTorch in each mode."""
    commands = [[convoy, "bench", *flags, "--json"]]
    commands += [[sys.executable, str(HERE / "step_time.py"), *flags, mode] for mode in modes]
    runs = [[figures_of(command) for command in commands] for _ in range(rounds)]
    return [
        sorted(column, key=lambda figures: figures["step_ms"])[rounds // 2]
        for column in zip(*runs, strict=True)
    ]


def cells_of(figures: Figures) -> str:
    peak = figures["peak_mib"]
    return f" {figures['step_ms']:.3g} | {f'{peak:.0f}' if peak else ''} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=WORKLOADS)
    parser.add_argument("--device", choices=DEFAULT_MODES, help="by default, a GPU if there is one")
    parser.add_argument(
        "--modes", nargs="+", choices=["eager", "graph", "compile"], help="PyTorch's"
    )
    parser.add_argument("--batch", type=int)
    parser.add_argument("--infer", action="store_true")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--convoy", default=str(HERE.parent / "build/bin/convoy"))
    arguments = parser.parse_args()
    device = arguments.device or ("cuda" if Path("/dev/nvidiactl").exists() else "cpu")
    modes = arguments.modes or DEFAULT_MODES[device]

    headings = "".join(f" PyTorch {mode}, ms | MiB | ratio |" for mode in modes)
    print(f"| workload | batch | Convoy, ms | MiB |{headings}")
    print("|---|---|---|---|" + "---|---|---|" * len(modes))
    for workload in arguments.workloads:
        batch = arguments.batch or (CPU_BATCHES.get(workload) if device == "cpu" else None)
        flags = [workload, "--device", device]
        flags += ["--batch", str(batch)] if batch else []
        flags += ["--infer"] if arguments.infer else []
        ours, *theirs = compare(flags, arguments.convoy, modes, arguments.rounds)
        cells = "".join(f"{cells_of(t)} {t['step_ms'] / ours['step_ms']:.2f} |" for t in theirs)
        print(f"| {workload} | {ours['batch']} |{cells_of(ours)}{cells}", flush=True)


if __name__ == "__main__":
    main()
