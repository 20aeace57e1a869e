"""Times whole processes on the CPU, Convoy's and a peer's in turn."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from compare import HERE, KEEP_FREED_MEMORY, add_common_arguments
from PIL import Image

Command = list[str | Path]


def run(command: Command, environment: dict[str, str]) -> tuple[float, float, bytes]:
    """The seconds, the peak memory in MiB, and what it printed."""
    with tempfile.TemporaryFile() as printed:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=printed, env=os.environ | environment)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        printed.seek(0)
        return seconds, usage.ru_maxrss / 1024, printed.read()


def compare(jobs: dict[str, Command], rounds: int, environment: dict[str, str]) -> None:
    """The last job is the peer's."""
    runs = [[run(command, environment) for command in jobs.values()] for _ in range(rounds)]
    columns = list(zip(*runs, strict=True))
    medians = [
        [statistics.median(each[k] for each in column) for k in (0, 1)] for column in columns
    ]
    for name, (seconds, mib), column in zip(jobs, medians, columns, strict=True):
        printed = column[-1][2]
        accuracy = f"{json.loads(printed)['accuracy']:.1%}" if printed.startswith(b"{") else ""
        ratio = medians[-1][0] / seconds
        print(f"| {name} | {seconds:.3g} | {ratio:.2f} | {mib:.0f} | {accuracy} |", flush=True)


def training_jobs(convoy: str, data: str, folder: Path) -> dict[str, Command]:
    flags = ["--model=small", "--epochs=3", "--device=cpu", "--json", "--quiet"]
    return {
        "Convoy": [convoy, "train", data, "-o", folder / "small.safetensors", *flags],
        "PyTorch": [sys.executable, HERE / "pytorch_train.py", data],
    }


def prediction_jobs(convoy: str, folder: Path) -> dict[str, Command]:
    """Makes a resnet18, in both formats, by one step of training on noise."""
    for part in ("train", "val"):
        for label in "ab":
            picture = folder / "data" / part / label / "noise.jpg"
            picture.parent.mkdir(parents=True)
            Image.effect_noise((500, 375), 30).convert("RGB").save(picture)
    model, exported = folder / "model.safetensors", folder / "model.onnx"
    flags = ["--model=resnet18", "--size=224", "--steps=1", "--device=cpu", "--quiet"]
    run([convoy, "train", folder / "data", "-o", model, *flags], {})
    run([convoy, "export", model, "-o", exported, "--quiet"], {})
    threads = str(len(os.sched_getaffinity(0)))
    return {
        "Convoy": [convoy, "predict", model, picture, "--device=cpu"],
        "Convoy, from ONNX": [convoy, "predict", exported, picture, "--device=cpu"],
        "ONNX Runtime": [sys.executable, HERE / "onnx_predict.py", exported, picture, threads],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["train", "predict"])
    parser.add_argument("--data", default="/usr/share/datasets/fashion-mnist")
    add_common_arguments(parser)
    given = parser.parse_args()
    print("| | seconds | ratio | MiB | accuracy |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        if given.job == "train":
            jobs = training_jobs(given.convoy, given.data, Path(name))
            compare(jobs, given.rounds, KEEP_FREED_MEMORY)
        else:
            compare(prediction_jobs(given.convoy, Path(name)), given.rounds, {})


if __name__ == "__main__":
    main()
