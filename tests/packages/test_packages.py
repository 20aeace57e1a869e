"""What users install, each from a folder outside the checkout. Several build Convoy afresh, from
the last commit."""

import json
import re
import sys
import textwrap

import numpy as np
import pytest
from doc_examples import ROOT, examples
from picture_files import write_classes
from PIL import Image
from programs import run
from runpaths import assert_none_loads_from_the_working_folder

ALONE = {"PYTHONPATH": None, "CMAKE_PREFIX_PATH": None}

# What the wheel may hold a copy of. Read a library's licence before adding it.
LICENCES = {
    "libbz2": "bzip2",
    "libcrypto": "Apache-2.0",
    "libdeflate": "MIT",
    "libdnnl": "Apache-2.0",
    "libfmt": "MIT",
    "libgif": "MIT",
    "libgomp": "GPL-3.0 with the GCC Runtime Library Exception",
    "libjpeg": "IJG and BSD-3-Clause",
    "libLerc": "Apache-2.0",
    "liblzma": "public domain or 0BSD",
    "libOpenCL": "BSD-2-Clause",
    "libpng16": "libpng",
    "libpugixml": "MIT",
    "libsharpyuv": "BSD-3-Clause",
    "libtiff": "libtiff",
    "libtomlplusplus": "MIT",
    "libutf8proc": "MIT and Unicode",
    "libwebp": "BSD-3-Clause",
    "libwebpdemux": "BSD-3-Clause",
    "libwebpmux": "BSD-3-Clause",
    "libyaml": "MIT",
    "libzip": "BSD-3-Clause",
    "libzstd": "BSD-3-Clause, the first of two that it offers",
}

TRAIN_AND_PREDICT = """
import sys, convoy
model = convoy.train(sys.argv[1], "m", epochs=10, batch=16, device="cpu")
assert "site-packages" in convoy.__file__ and model.scores["accuracy"] > 0.8
print(model.predict(sys.argv[1] + "/top/0.png").score)
"""


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    return write_classes(tmp_path_factory.mktemp("pictures"), 90)


def check_python_package(requirement, pictures, folder):
    run(sys.executable, "-m", "venv", folder / "venv")
    programs = folder / "venv/bin"
    run(programs / "pip", "install", requirement, **ALONE)
    score = run(programs / "python", "-c", TRAIN_AND_PREDICT, pictures, cwd=folder, **ALONE)
    printed = run(
        programs / "convoy",
        "predict",
        "m",
        pictures / "top/0.png",
        "--json",
        "--device",
        "cpu",
        cwd=folder,
        **ALONE,
    )
    assert json.loads(printed)["score"] == pytest.approx(float(score), abs=1e-6)
    (package,) = folder.glob("venv/lib/*/site-packages/convoy")
    assert_none_loads_from_the_working_folder(*package.parent.glob("convoy*"))
    return package


@pytest.fixture(scope="module")
def wheel_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("wheel")


@pytest.fixture(scope="module")
def package(pictures, wheel_folder):
    """The installed wheel. It has trained the model `m` in its folder."""
    (wheel,) = (ROOT / "dist").glob("*.whl")
    return check_python_package(wheel, pictures, wheel_folder)


def test_the_wheel_needs_no_system_packages(package, wheel_folder):
    assert (package / "py.typed").exists()
    assert (package / "_core/ops.pyi").exists()
    lines = run("ldd", *package.glob("_core.*.so")).splitlines()
    outside = {
        line.split(".so")[0].strip()
        for line in lines
        if "=>" in line and str(wheel_folder) not in line
    }
    # Those that every manylinux system has.
    assert outside <= {"libc", "libm", "libmvec", "libgcc_s", "libstdc++", "libz"}


def test_the_wheel_bundles_only_libraries_of_known_licences(package):
    bundled = {re.split("[-.]", path.name)[0] for path in package.parent.glob("convoy_nn.libs/*")}
    assert "libtiff" in bundled
    assert bundled <= LICENCES.keys()


@pytest.mark.parametrize(
    "compression", ["tiff_lzw", "tiff_adobe_deflate", "packbits", "lzma", "zstd", "jpeg", "group4"]
)
def test_the_wheel_reads_compressed_tiff(package, wheel_folder, pictures, compression, tmp_path):
    picture = Image.open(pictures / "top/0.png").convert("1" if compression == "group4" else "L")
    picture.save(tmp_path / "a.tif", compression=compression)
    Image.open(tmp_path / "a.tif").save(tmp_path / "a.png")
    command = (wheel_folder / "venv/bin/convoy", "predict", wheel_folder / "m", "--json")
    answers = [
        json.loads(run(*command, tmp_path / name, "--device", "cpu", **ALONE))["probabilities"]
        for name in ("a.tif", "a.png")
    ]
    np.testing.assert_allclose(*answers, rtol=1e-3)


def test_pip_builds_from_git(pictures, tmp_path):
    check_python_package(f"git+file://{ROOT}", pictures, tmp_path)


def test_a_cmake_project_fetches_it(convoy, model, pictures, tmp_path):
    project, fetching = examples("installing.md", "cmake")
    (tmp_path / "CMakeLists.txt").write_text(
        project.replace("find_package(Convoy 0.1 REQUIRED)", fetching)
    )
    (tmp_path / "classify.cpp").write_text(examples("library.md", "cpp")[0])
    run(
        "cmake",
        "-G",
        "Ninja",
        "-B",
        "build",
        f"-DCONVOY_URL=file://{ROOT}",
        "-DCONVOY_CUDA=OFF",
        cwd=tmp_path,
    )
    run("cmake", "--build", "build", cwd=tmp_path)
    shares = run(tmp_path / "build/classify", model, pictures / "top/0.png").split()[1::2]
    expected = convoy.result("predict", model, pictures / "top/0.png", "--device", "cpu")
    assert [*map(float, shares)] == pytest.approx(expected["probabilities"], abs=1e-6)


def test_the_debian_package_trains_the_demo(build, fashion_mnist, tmp_path):
    (package,) = build.glob("packages/convoy_*.deb")
    needs = run("dpkg-deb", "--field", package, "Depends")
    assert "libpng" in needs
    assert "libheif1" in needs
    assert "mpi" not in needs
    for each in build.glob("packages/*.deb"):
        run("dpkg-deb", "--extract", each, tmp_path / "all")
    assert_none_loads_from_the_working_folder(tmp_path / "all")
    run("dpkg-deb", "--extract", package, tmp_path)
    arguments = (
        "train",
        fashion_mnist,
        "--recipe",
        "fashion-mnist",
        "-o",
        tmp_path / "m",
        "--json",
    )
    assert json.loads(run(tmp_path / "usr/bin/convoy", *arguments))["accuracy"] > 0.9


def test_the_archive_runs_where_it_is_unpacked(build, model, tmp_path):
    run("tar", "xf", *build.glob("packages/convoy-*.tar.gz"), "--strip-components=1", cwd=tmp_path)
    assert "classify" in run(tmp_path / "bin/convoy", "info", model)
    assert_none_loads_from_the_working_folder(tmp_path)


def test_a_mix_project_trains_saves_and_retrains(build, fashion_mnist, tmp_path):
    project = f"""
        defmodule Shop.MixProject do
          use Mix.Project
          def project do
            [app: :shop, version: "0.1.0", deps: [{{:deeppipe2, path: "{ROOT}/bindings/elixir"}}]]
          end
        end
    """
    (tmp_path / "mix.exs").write_text(textwrap.dedent(project))
    (tmp_path / "fashion").symlink_to(fashion_mnist)
    (example,) = examples("elixir.md", "elixir")
    (tmp_path / "train.exs").write_text(example.replace("2000", "60000").replace("500", "10000"))
    printed = run("mix", "run", "train.exs", cwd=tmp_path, CMAKE_PREFIX_PATH=build)
    rates = [
        float(line[16:-1]) for line in printed.splitlines() if line.startswith("accuracy rate")
    ]
    print(rates)
    assert_none_loads_from_the_working_folder(tmp_path / "_build/dev")
    assert len(rates) == 4
    assert rates[-1] >= 88
