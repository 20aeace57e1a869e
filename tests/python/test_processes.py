"""Signals, threads and forks. Each runs in a process of its own, which a hang would time out."""

import json
import sys
import textwrap

import pytest
from programs import run

FORKING = """
import os, threading
import numpy as np

def compute():
    import convoy
    x = np.ones((300, 300), np.float32)
    return convoy.ops.sum(convoy.ops.matmul(x, x)).item()

def in_child(work):
    if child := os.fork():
        return os.waitpid(child, 0)
    try:
        print(work(), flush=True)
    except Exception as error:
        print(error, flush=True)
    os._exit(0)
"""


def python(*parts, **environment):
    program = "\n".join(map(textwrap.dedent, parts))
    return run(sys.executable, "-c", program, timeout=120, OMP_NUM_THREADS=2, **environment)


def test_a_forked_child_computes_and_so_does_its_parent():
    assert (
        python(FORKING, "compute(); in_child(compute); print(compute())").split()
        == ["27000000.0"] * 2
    )


def test_a_child_may_import_it_after_its_parent_has_used_openmp():
    other_user = """
        import ctypes
        openmp = ctypes.CDLL("libgomp.so.1")
        work = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None)
        openmp.GOMP_parallel(work, None, 2, 0)
        in_child(compute)
    """
    assert python(FORKING, other_user) == "27000000.0\n"


def test_a_child_forked_in_the_midst_of_a_call_raises():
    midway = """
        import convoy
        inside, done = threading.Event(), threading.Event()
        waiting = convoy.compile(lambda x: (inside.set(), done.wait(), x)[-1])
        threading.Thread(target=waiting, args=[np.ones(1)]).start()
        inside.wait()
        in_child(compute)
        done.set()
    """
    assert "was forked while Convoy was at work" in python(FORKING, midway)


def test_a_child_raises_for_its_parents_gpu(device):
    reuse = f"""
        import convoy
        x = convoy.ops.full([4], 2, device="{device}")
        in_child(lambda: convoy.ops.sum(x).item())
    """
    assert ("8.0" if device == "cpu" else "CUDA") in python(FORKING, reuse)


@pytest.mark.parametrize(
    "training",
    [
        "convoy.train((x, y), output, steps=10**8, quiet=True, callback=begin)",
        "convoy.fit(convoy.nn.Linear(2), x, y, loss, steps=10**8, callback=begin)",
    ],
)
def test_other_threads_run_and_ctrl_c_stops_training(training, tmp_path):
    program = f"""
        import convoy, os, signal, threading, numpy as np
        x, y, output = np.eye(40, dtype=np.float32), np.arange(40) % 2, {str(tmp_path / "m")!r}
        loss = convoy.ops.softmax_cross_entropy
        # A built-in callback runs no Python code, in which the signal would be seen anyway.
        seen = []
        begin = seen.append

        def interrupt():
            while len(seen) < 3:
                pass
            os.kill(os.getpid(), signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=interrupt).start()
        try:
            {training}
        except KeyboardInterrupt:
            print("stopped")
    """
    assert python(program) == "stopped\n"
    assert [path.name for path in tmp_path.iterdir()] == ["m.ckpt"] * ("train" in training)


def test_python_may_exit_while_a_daemon_thread_computes():
    serving = """
        import time
        threading.Thread(target=lambda: [compute() for _ in iter(int, 1)], daemon=True).start()
        print(compute())
        time.sleep(0.05)
    """
    assert [python(FORKING, serving) for _ in range(5)] == ["27000000.0\n"] * 5


@pytest.mark.parametrize("imports", ["convoy, onnxruntime", "onnxruntime, convoy"])
def test_it_shares_a_process_with_onnx_runtime(imports, command, model, tmp_path):
    command.text("export", model, "-o", tmp_path / "m.onnx")
    program = f"""
        import {imports}, numpy as np
        path, x = {str(tmp_path / "m.onnx")!r}, np.ones((1, 1, 12, 12), np.float32)
        theirs = onnxruntime.InferenceSession(path).run(None, {{"input": x}})
        print(np.allclose(convoy.load(path).run(x), theirs, atol=1e-5))
    """
    assert python(program) == "True\n"


def test_the_package_is_also_the_command(command, model, data):
    arguments = ("eval", model, data, "--device", "cpu")
    assert json.loads(run(sys.executable, "-m", "convoy", *arguments, "--json")) == command.result(
        *arguments
    )
