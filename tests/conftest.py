"""What all of pytest's tests share."""

import functools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from idx_files import write_part

BUILD = Path(os.environ.get("CONVOY_BUILD", Path(__file__).parent.parent / "build")).resolve()
# The Python package that the build has put together, also for the processes that tests start.
sys.path.insert(0, str(BUILD / "python"))
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [sys.path[0], os.environ.get("PYTHONPATH")])
)
CACHE = tempfile.TemporaryDirectory()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """No run downloads weights, or finds any in the user's cache. Only tests/peer may."""
    if item.path.parent.name in ("cli", "install", "python"):
        os.environ.update(HF_HUB_OFFLINE="1", XDG_CACHE_HOME=CACHE.name)


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=4, help="how many times to kill training")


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


class Convoy:
    """Runs the program as a user would."""

    def __init__(self, program):
        self.program = program

    def run(self, *arguments, **environment):
        return subprocess.run(
            [self.program, *map(str, arguments)],
            capture_output=True,
            text=True,
            env=os.environ | environment,
            check=False,
        )

    def text(self, *arguments):
        done = self.run(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def bytes(self, *arguments, given=b""):
        words = [self.program, *map(str, arguments)]
        done = subprocess.run(words, input=given, capture_output=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def rows(self, *arguments):
        return [json.loads(line) for line in self.text(*arguments, "--json").splitlines()]

    def result(self, *arguments):
        (row,) = self.rows(*arguments)
        return row

    def refusal(self, *arguments, status=1, **environment):
        """The message, which must be the only thing printed."""
        done = self.run(*arguments, **environment)
        assert (done.returncode, done.stdout) == (status, ""), done.stderr
        (message,) = done.stderr.splitlines()
        return message


@pytest.fixture(scope="session")
def convoy(build):
    return Convoy(build / "bin/convoy")


@pytest.fixture(scope="session")
def command(convoy):
    """The same, where the Python package has that name."""
    return convoy


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    write_part(folder, "train", 300)
    write_part(folder, "t10k", 101)
    return folder


@pytest.fixture(scope="session")
def model(convoy, data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    (folder / "recipe.toml").write_text(
        'classes = ["top", "=middle", "bottom"]\nbatch = 20\nlr = 0.02\nepochs = 3'
    )
    path = folder / "model.safetensors"
    convoy.text("train", data, "-o", path, "--recipe", folder / "recipe.toml", "--device", "cpu")
    return path
