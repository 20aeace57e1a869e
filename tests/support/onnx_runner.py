"""Runs ONNX files in Convoy, through tests/tools/onnx_run.cpp."""

import atexit
import functools
import json
import subprocess
from pathlib import Path

import numpy as np
from onnx import numpy_helper

DTYPES = {"f32": "f4", "f64": "f8", "u8": "u1", "u16": "u2", "i32": "i4", "i64": "i8"}


class RefusedError(Exception):
    pass


@functools.cache
def started(program):
    process = subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    atexit.register(process.communicate)
    return process


def ask(program, job):
    process = started(program)
    print(json.dumps(job, default=str), file=process.stdin, flush=True)
    if not (line := process.stdout.readline()):
        started.cache_clear()
        raise AssertionError(f"{program} ended with status {process.wait()}")
    return json.loads(line)


class OnnxRunner:
    def __init__(self, build, device, scratch):
        self.program, self.device, self.scratch = build / "bin/convoy_onnx_run", device, scratch

    def report(self, path, inputs, mode="run"):
        """The program's report, with arrays as its results. The first input is the example."""
        files = [self.scratch / f"input{i}.pb" for i in range(len(inputs))]
        for file, x in zip(files, inputs, strict=True):
            file.write_bytes(numpy_helper.from_array(x).SerializeToString())
        job = {"file": path, "device": self.device, "mode": mode, "inputs": files}
        report = ask(self.program, job)
        if "refusal" in report:
            raise RefusedError(report["refusal"])
        report["results"] = [
            np.fromfile(Path(f"{file}.out"), DTYPES[result["dtype"]]).reshape(result["shape"])
            for file, result in zip(files, report["results"], strict=True)
        ]
        return report

    def __call__(self, path, *inputs):
        return self.report(path, inputs)["results"]


def relative_error(actual, expected):
    """As a share of the largest expected value."""
    assert actual.shape == expected.shape
    return np.abs(actual - expected).max() / np.abs(expected).max()
