"""What users install, each from a folder outside the checkout. Several build Convoy afresh, from
the last commit."""

import json
import sys
import textwrap

import pytest
from doc_examples import ROOT, examples
from picture_files import write_classes
from programs import run

ALONE = {"PYTHONPATH": None, "CMAKE_PREFIX_PATH": None}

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
    return package


def test_the_wheel_needs_no_system_packages(pictures, tmp_path):
    (wheel,) = (ROOT / "dist").glob("*.whl")
    package = check_python_package(wheel, pictures, tmp_path)
    assert (package / "py.typed").exists()
    assert (package / "_core/ops.pyi").exists()
    lines = run("ldd", *package.glob("_core.*.so")).splitlines()
    outside = {
        line.split(".so")[0].strip() for line in lines if "=>" in line and str(tmp_path) not in line
    }
    # Those that every manylinux system has.
    assert outside <= {"libc", "libm", "libmvec", "libgcc_s", "libstdc++", "libz"}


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
    assert "mpi" not in needs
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
    assert len(rates) == 4
    assert rates[-1] >= 88
