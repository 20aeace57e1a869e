"""Times `small` on one and on several single-threaded CPU ranks, with Convoy and with PyTorch."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
STEPS = 150


def printed_by(command: list[str]) -> dict[str, float]:
    result: dict[str, float] = json.loads(subprocess.check_output(command, text=True))
    return result


def convoy_ms(convoy: str, data: str, ranks: int, *flags: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = ["mpirun", "-np", str(ranks), convoy, "train", data, "-o", f"{folder}/model"]
        command += ["--model", "small", "--steps", str(STEPS), "--device", "cpu", "--threads", "1"]
        return printed_by([*command, "--json", "--quiet", *flags])["train_s"] / STEPS * 1e3


def pytorch_ms(ranks: int) -> float:
    command = ["mpirun", "-np", str(ranks), sys.executable, str(HERE / "ddp_step_time.py")]
    with tempfile.TemporaryDirectory() as folder:
        return printed_by([*command, f"{folder}/meeting", str(STEPS)])["step_ms"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--data", default="/usr/share/datasets/fashion-mnist")
    parser.add_argument("--convoy", default=str(HERE.parent / "build/bin/convoy"))
    given = parser.parse_args()
    times = [
        (
            convoy_ms(given.convoy, given.data, 1),
            convoy_ms(given.convoy, given.data, given.ranks),
            convoy_ms(given.convoy, given.data, given.ranks, "--local-batch-norm"),
            pytorch_ms(1),
            pytorch_ms(given.ranks),
        )
        for _ in range(given.rounds)
    ]
    one, synchronized, local, torch_one, ddp = map(statistics.median, zip(*times, strict=True))
    print(f"| | one rank, ms | {given.ranks} ranks, ms | ratio |\n|---|---|---|---|")
    for name, alone, together in (
        ("Convoy", one, synchronized),
        ("Convoy, `--local-batch-norm`", one, local),
        ("PyTorch's `DistributedDataParallel`", torch_one, ddp),
    ):
        print(f"| {name} | {alone:.3g} | {together:.3g} | {alone / together:.2f} |")


if __name__ == "__main__":
    main()
