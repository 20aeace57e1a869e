"""Which device the command takes."""

import json

import pytest

# The driver then ignores machine code and compiles no PTX, so no build has code for any GPU.
NO_CODE = {"CUDA_FORCE_PTX_JIT": "1", "CUDA_DISABLE_PTX_JIT": "1"}


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_a_gpu_that_the_build_has_no_code_for_is_not_taken(convoy, data, device, tmp_path):
    arguments = ("train", data, "-o", tmp_path / "m", "--steps", 2)
    message = convoy.refusal(*arguments, "--device", device, **NO_CODE)
    assert "cannot use cuda:0: this build has no code" in message
    assert "CUDAARCHS" in message

    done = convoy.run(*arguments, "--json", **NO_CODE)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["steps"] == 2
    assert "this build has no code" in done.stderr
