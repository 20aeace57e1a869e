"""Times one picture, from pixels in memory to boxes: detect_time.py MODEL PICTURE [ONNX].

It needs the Python package. On a GPU it times both precisions. On the CPU it alternates with ONNX
Runtime, which gets the exported file and as many threads. The picture has the model's own size.
"""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable

import convoy
import numpy as np
from PIL import Image


def milliseconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times)


def main(file: str, picture: str, exported: str | None = None) -> None:
    device = "cpu" if exported else "cuda"
    model = convoy.load(file, device=device)
    _, height, width = model.input_shape
    pixels = np.array(Image.open(picture).convert("RGB").resize((width, height)))
    sides: dict[str, Callable[[], object]] = {"convoy": lambda: model.predict(pixels)}
    if exported:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = len(os.sched_getaffinity(0))
        session = onnxruntime.InferenceSession(exported, options)
        sides["onnxruntime"] = lambda: session.run(
            None, {"input": pixels.transpose(2, 0, 1)[None] / np.float32(255)}
        )
    else:
        narrow = convoy.load(file, device=device, bfloat16=True)
        sides["bfloat16"] = lambda: narrow.predict(pixels)
    rounds: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(7):
        for name, work in sides.items():
            time.sleep(0.2)  # the other side's threads stop spinning
            rounds[name].append(milliseconds(work, 15 if exported else 101))
    times = {name: round(statistics.median(each), 3) for name, each in rounds.items()}
    print(json.dumps({"boxes": len(model.predict(pixels).boxes), "ms": times}))


if __name__ == "__main__":
    main(*sys.argv[1:])
