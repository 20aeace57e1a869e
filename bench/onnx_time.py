"""Times ONNX Runtime or OpenVINO on the CPU, on an ONNX file; prints one JSON line."""

import argparse
import json
import os
import statistics
import sys
import timeit
from collections.abc import Callable

import numpy as np
import onnxruntime
from numpy.typing import NDArray

Floats = NDArray[np.float32]
THREADS = int(os.environ.get("OMP_NUM_THREADS", len(os.sched_getaffinity(0))))


def onnxruntime_step(file: str, x: Floats) -> Callable[[], object]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
    # Bound once, so that Python's share of a run is as small as it can be.
    binding = session.io_binding()
    binding.bind_cpu_input("x", x)
    binding.bind_output(session.get_outputs()[0].name)
    return lambda: session.run_with_iobinding(binding)


def openvino_step(file: str, x: Floats) -> Callable[[], object]:
    # OpenVINO reports on its use through this package, and does not if it cannot import it.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    core = openvino.Core()
    model = core.read_model(file)
    model.reshape(x.shape)
    # Left to itself, it computes in bfloat16 where the processor can.
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": THREADS}
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    request.set_input_tensor(openvino.Tensor(x))
    return lambda: request.infer(share_outputs=True)


RUNTIMES = {"onnxruntime": onnxruntime_step, "openvino": openvino_step}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runtime", choices=RUNTIMES)
    parser.add_argument("file")
    parser.add_argument("shape", type=int, nargs="+", help="of the input, which is called x")
    given = parser.parse_args()
    onnxruntime.disable_telemetry_events()
    x = np.random.default_rng(0).standard_normal(given.shape, np.float32)
    timer = timeit.Timer(RUNTIMES[given.runtime](given.file, x))
    # As in `convoy bench`, each of nine timings lasts about 50 ms, or three steps.
    timer.timeit(1)
    runs = max(int(0.05 * 3 / timer.timeit(3)), 3)
    print(json.dumps({"step_ms": 1e3 * statistics.median(timer.repeat(9, runs)) / runs}))


if __name__ == "__main__":
    main()
