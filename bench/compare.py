"""Times training steps of Convoy and of PyTorch in turn, and prints the ratios as a table."""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
WORKLOADS = ["mlp", "lenet", "small", "speednet", "espcn", "alexnet", "resnet18", "resnet50"]
# The standard batches of the larger workloads would take minutes a step on a CPU.
CPU_BATCHES = {"speednet": 64, "espcn": 8, "alexnet": 16, "resnet18": 16, "resnet50": 8}
DEFAULT_MODES = {"cpu": ["eager"], "cuda": ["graph", "compile"]}


def step_ms(command: list[str]) -> float:
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return float(json.loads(printed)["step_ms"])


def compare(workload: str, convoy: str, device: str, modes: list[str], rounds: int) -> list[float]:
    """The median milliseconds of Convoy, and then of PyTorch in each mode."""
    batch = [str(CPU_BATCHES[workload])] if device == "cpu" and workload in CPU_BATCHES else []
    ours = [convoy, "bench", workload, "--device", device, "--json"]
    commands = [[*ours, "--batch", *batch] if batch else ours]
    commands += [
        [sys.executable, str(HERE / "step_time.py"), workload, mode, device, *batch]
        for mode in modes
    ]
    times = [[step_ms(command) for command in commands] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=WORKLOADS)
    parser.add_argument("--device", choices=DEFAULT_MODES, help="by default, a GPU if there is one")
    parser.add_argument(
        "--modes", nargs="+", choices=["eager", "graph", "compile"], help="PyTorch's"
    )
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--convoy", default=str(HERE.parent / "build/bin/convoy"))
    arguments = parser.parse_args()
    device = arguments.device or ("cuda" if Path("/dev/nvidiactl").exists() else "cpu")
    modes = arguments.modes or DEFAULT_MODES[device]

    print("| workload | Convoy, ms |" + "".join(f" PyTorch {mode}, ms | ratio |" for mode in modes))
    print("|---|---|" + "---|---|" * len(modes))
    for workload in arguments.workloads:
        ours, *theirs = compare(workload, arguments.convoy, device, modes, arguments.rounds)
        cells = "".join(f" {time:.3g} | {time / ours:.2f} |" for time in theirs)
        print(f"| {workload} | {ours:.3g} |{cells}", flush=True)


if __name__ == "__main__":
    main()
