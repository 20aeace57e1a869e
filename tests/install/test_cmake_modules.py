"""The modules in cmake/, each in a small project of its own, with mocks of NVIDIA's files."""

import os
import subprocess

import pytest
from doc_examples import ROOT

NO_GPU = "80-virtual;90-real"


def write_program(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def cmake(*arguments, **environment):
    """Whether it succeeded, and all that it said, without the line breaks that CMake adds."""
    done = subprocess.run(
        ["cmake", *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | environment,
        check=False,
    )
    return done.returncode == 0, " ".join(done.stdout.split())


def configure(folder, lines, *options, **environment):
    head = ["cmake_minimum_required(VERSION 3.25)", "project(Mock C)"]
    (folder / "CMakeLists.txt").write_text("\n".join([*head, *lines]))
    modules = f"-DCMAKE_MODULE_PATH={ROOT / 'cmake'}"
    return cmake("-S", folder, "-B", folder / "build", modules, *options, **environment)


@pytest.mark.parametrize(
    ("printed", "status", "expected"),
    [
        ("9.0", 0, "90"),
        ("8.6\n7.5\n9.0\n8.6", 0, "86;90"),
        ("7.5", 0, NO_GPU),
        ("12.0\n8.0", 0, "90-virtual;80"),
        ("Failed to initialize NVML: version mismatch\nNVML library version: 580.95", 18, NO_GPU),
        ("Unable to determine the device handle for GPU 0000:86:00.0: Unknown Error", 0, NO_GPU),
        ("WARNING: infoROM is corrupted at gpu 0000:89:00.0\n[N/A]\n8.0", 0, "80"),
        ("8.0", 255, NO_GPU),
    ],
)
def test_only_the_answers_of_nvidia_smi_become_architectures(printed, status, expected, tmp_path):
    write_program(tmp_path / "nvidia-smi", f"echo '{printed}'; exit {status}")
    nvcc = write_program(tmp_path / "nvcc", r"printf 'sm_%s\n' 75 80 86 87 89 90")
    script = tmp_path / "script.cmake"
    script.write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        include({ROOT}/cmake/CudaArchitectures.cmake)
        convoy_find_cuda_architectures(found {nvcc})
        message("${{found}}")
    """)
    assert cmake("-P", script, PATH=f"{tmp_path}:{os.environ['PATH']}") == (True, expected)


def write_toolkit(folder, cuda, cudnn_major):
    nvcc = write_program(folder / "bin/nvcc", f"echo 'Cuda compilation tools, V{cuda}'")
    for name in ("include/cuda_runtime.h", "lib64/libcudart.so", "lib64/libcudnn.so"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()
    (folder / "include/cudnn_version.h").write_text(
        f"#define CUDNN_MAJOR {cudnn_major}\n#define CUDNN_MINOR 9\n#define CUDNN_PATCHLEVEL 7\n"
    )
    return nvcc


@pytest.mark.parametrize(
    ("cuda", "cudnn_major", "reason"),
    [("12.3.107", 9, "is of CUDA 12.3.107."), ("12.4.131", 8, "holds cuDNN 8.9.")],
)
@pytest.mark.parametrize("wish", ["AUTO", "ON"])
def test_too_old_a_toolkit_is_refused_by_name(cuda, cudnn_major, reason, wish, tmp_path):
    nvcc = write_toolkit(tmp_path / "toolkit", cuda, cudnn_major)
    lines = ["include(DetectCuda)", 'message(WARNING "builds: ${CONVOY_BUILDS_CUDA}")']
    options = (f"-DCONVOY_CUDA={wish}", "--log-level=WARNING")
    succeeded, said = configure(tmp_path, lines, *options, CUDACXX=str(nvcc))
    assert reason in said
    assert "toolkit 12.4 or later" in said
    assert (succeeded, "builds: OFF" in said) == (wish == "AUTO",) * 2
