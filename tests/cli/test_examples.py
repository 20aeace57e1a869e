import subprocess

import numpy as np
import pytest
from PIL import Image


def run_example(build, name, *arguments):
    command = [build / f"bin/example_{name}", *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.mark.parametrize("name", ["classifier", "custom_layer"])
def test_the_command_line_runs_what_an_example_saved(build, convoy, data, device, name, tmp_path):
    printed = run_example(build, name, data, tmp_path / "m")
    scored = convoy.result("eval", tmp_path / "m", data, "--device", device)
    assert scored["accuracy"] > 0.95
    assert float(printed.split()[-1]) == pytest.approx(scored["accuracy"], abs=1e-5)
    assert "has no recipe" in convoy.refusal("info", tmp_path / "m", "--recipe")


def test_the_gan_writes_a_sheet_of_different_samples(build, fashion_mnist, tmp_path):
    assert run_example(build, "gan", fashion_mnist, tmp_path / "sheet.png", 3).startswith("step 3")
    sheet = np.asarray(Image.open(tmp_path / "sheet.png"))
    assert sheet.shape == (224, 224)
    assert (sheet[:28, :28] != sheet[28:56, :28]).any()
