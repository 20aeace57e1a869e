"""What the command line's tests and the comparison with PyTorch share."""

import functools
import os
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("CONVOY_BUILD", Path(__file__).parent.parent / "build")).resolve()


@functools.cache
def gpu_is_usable():
    command = [BUILD / "bin/convoy", "bench", "mlp", "--infer", "--device", "cuda"]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


@pytest.fixture(scope="session")
def build():
    return BUILD


@pytest.fixture(scope="session")
def fashion_mnist():
    return Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))


@pytest.fixture(scope="session", params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not gpu_is_usable():
        assert "CONVOY_REQUIRE_GPU" not in os.environ, "there is no GPU"
        pytest.skip("for want of a GPU")
    return request.param
