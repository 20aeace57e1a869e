"""Times ONNX Runtime on the CPU, on PyTorch's export of a workload; prints one JSON line."""

import argparse
import json
import os
import statistics
import tempfile
import timeit
from pathlib import Path

import onnxruntime
import torch
from models import workload_called


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload")
    parser.add_argument("--batch", type=int)
    given, _ = parser.parse_known_args()
    workload = workload_called(given.workload)
    x = torch.randn(given.batch or workload.input_shape[0], *workload.input_shape[1:])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", torch.get_num_threads()))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        torch.onnx.export(workload.build().eval(), (x,), path, input_names=["x"], dynamo=False)
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    # Bound once, so that Python's share of a run is as small as it can be.
    binding = session.io_binding()
    binding.bind_cpu_input("x", x.numpy())
    binding.bind_output(session.get_outputs()[0].name)
    timer = timeit.Timer(lambda: session.run_with_iobinding(binding))
    runs, _ = timer.autorange()
    seconds = statistics.median(timer.repeat(9, runs := max(runs // 4, 3))) / runs
    print(json.dumps({"workload": given.workload, "step_ms": 1e3 * seconds, "peak_mib": None}))


if __name__ == "__main__":
    main()
