"""Times inference on the CPU by Convoy, ONNX Runtime and OpenVINO in turn, from one ONNX file.

A workload is a named network, or one of torchvision's classifiers. With --int8, Convoy quantizes
the file for itself, and ONNX Runtime's tool does so for both peers.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from compare import HERE, add_common_arguments, figures_of
from onnx_time import RUNTIMES, Floats
from onnxruntime import quantization
from PIL import Image

WORKLOADS = ["mobilenet_v3_large", "efficientnet_b0", "resnet18", "resnet50", "convnext_tiny"]


def exported(workload: str, folder: Path) -> Path:
    file = folder / f"{workload}.onnx"
    if not file.exists():
        subprocess.check_call([sys.executable, "-Wignore", HERE / "export.py", workload, file])
    return file


def sample_shape(file: Path) -> list[int]:
    (given,) = onnx.load(file).graph.input
    return [size.dim_value for size in given.type.tensor_type.shape.dim[1:]]


def quantized_by_convoy(convoy: str, file: Path) -> Path:
    """The weights are random, so no accuracy is lost, and no layer is left in float32."""
    result = file.with_suffix(".int8.safetensors")
    with tempfile.TemporaryDirectory() as data:
        for i in range(8):
            picture = Path(data, str(i % 2), f"{i}.png")
            picture.parent.mkdir(exist_ok=True)
            Image.effect_noise((224, 224), 60).convert("RGB").save(picture)
        command = [convoy, "quantize", str(file), data, "-o", str(result), "--quiet"]
        subprocess.check_output(command)
    return result


def quantized_for_peers(file: Path, shape: list[int]) -> Path:
    batches = iter(np.random.default_rng(0).standard_normal((4, 1, *shape), np.float32))

    class Calibration(quantization.CalibrationDataReader):
        def get_next(self) -> dict[str, Floats] | None:
            return next(({"x": batch} for batch in batches), None)

    result = file.with_suffix(".int8.onnx")
    if not result.exists():
        # The first step folds the batch norms. The formats are those advised for x86.
        quantization.quant_pre_process(file, result, skip_symbolic_shape=True)
        unsigned = quantization.QuantType.QUInt8
        quantization.quantize_static(
            result, result, Calibration(), per_channel=True, activation_type=unsigned
        )
    return result


def print_rows(workload: str, folder: Path, given: argparse.Namespace) -> None:
    ours = theirs = exported(workload, folder)
    shape = sample_shape(ours)
    if given.int8:
        ours, theirs = quantized_by_convoy(given.convoy, ours), quantized_for_peers(ours, shape)
    for batch in given.batches:
        commands = [
            [given.convoy, "bench", ours, f"--batch={batch}", "--infer", "--device=cpu", "--json"],
            *([sys.executable, HERE / "onnx_time.py", p, theirs, batch, *shape] for p in RUNTIMES),
        ]
        runs = [
            [figures_of(list(map(str, command)))["step_ms"] for command in commands]
            for _ in range(given.rounds)
        ]
        own, *peers = medians = [statistics.median(column) for column in zip(*runs, strict=True)]
        cells = " | ".join(f"{median:.3g}" for median in medians)
        print(f"| {workload} | {batch} | {cells} | {min(peers) / own:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=WORKLOADS)
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 8])
    parser.add_argument("--int8", action="store_true")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the files for later runs")
    add_common_arguments(parser)
    given = parser.parse_args()
    print("| inference | batch | Convoy, ms | ONNX Runtime, ms | OpenVINO, ms | ratio |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for workload in given.workloads:
            print_rows(workload, given.keep or Path(folder), given)


if __name__ == "__main__":
    main()
