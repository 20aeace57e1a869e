"""What `cmake --install` leaves, used from elsewhere after it has been moved."""

import json
import os

import numpy as np
import pytest
from doc_examples import ROOT, examples
from mpi_launcher import MPI_ENVIRONMENT
from picture_files import load, save, write_classes
from programs import run
from runpaths import assert_none_loads_from_the_working_folder
from task_data import boxed_picture


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", build, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    return write_classes(tmp_path_factory.mktemp("pictures"), 90)


def assert_prints_what_the_command_does(output, convoy, model, picture):
    expected = convoy.result("predict", model, picture, "--device", "cpu")
    names, shares = zip(*(line.split() for line in output.splitlines()), strict=True)
    assert names == ("top", "=middle", "bottom")
    np.testing.assert_allclose(np.array(shares, float), expected["probabilities"], atol=1e-6)


def compile_c(prefix, source, folder):
    (folder / "classify.c").write_text(source)
    (pkgconfig,) = prefix.glob("**/pkgconfig")
    (command,) = examples("c.md", "sh")
    strict = command.replace("cc ", "cc -std=c99 -Wall -Wextra -Wpedantic -Werror ")
    run("sh", "-c", strict, cwd=folder, PKG_CONFIG_PATH=pkgconfig)
    return folder / "classify"


def test_a_cmake_project_predicts_what_the_command_does(prefix, convoy, model, pictures, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(examples("installing.md", "cmake")[0])
    (tmp_path / "classify.cpp").write_text(examples("library.md", "cpp")[0])
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path / "build")
    picture = pictures / "middle/1.png"
    output = run(tmp_path / "build/classify", model, picture)
    assert_prints_what_the_command_does(output, convoy, model, picture)


def test_the_tutorial_runs_as_it_is_written(prefix, tmp_path):
    write_classes(tmp_path / "flowers", 60, ["daisy", "rose", "tulip"])
    save(load(tmp_path / "flowers/rose/1.png").astype(np.uint8), tmp_path / "new.jpg", quality=95)
    for name, language in (("classify.cpp", "cpp"), ("CMakeLists.txt", "cmake")):
        (tmp_path / name).write_text(examples("tutorial.md", language)[0])
    path = f"{prefix / 'bin'}:{os.environ['PATH']}"
    output = run("sh", "-ec", "".join(examples("tutorial.md", "sh")), cwd=tmp_path, PATH=path)
    name, label, score = output.splitlines()[-1].split()
    assert (name, label) == ("new.jpg:", "rose")
    assert float(score) > 0.5


def test_a_cmake_project_may_be_in_c_alone(prefix, convoy, model, pictures, tmp_path):
    project = examples("installing.md", "cmake")[0].replace("CXX", "C").replace(".cpp", ".c")
    (tmp_path / "CMakeLists.txt").write_text(project)
    (tmp_path / "classify.c").write_text(examples("c.md", "c")[0])
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path / "build")
    picture = pictures / "top/0.png"
    output = run(tmp_path / "build/classify", model, picture)
    assert_prints_what_the_command_does(output, convoy, model, picture)


def test_a_c_program_predicts_what_the_command_does(prefix, convoy, model, pictures, tmp_path):
    program = compile_c(prefix, examples("c.md", "c")[0], tmp_path)
    picture = pictures / "bottom/2.png"
    assert_prints_what_the_command_does(run(program, model, picture), convoy, model, picture)


def test_a_c_program_prints_boxes(prefix, convoy, tmp_path):
    source = examples("c.md", "c")[2].replace("threshold = 0.5", "threshold = 0.02")
    detector = ROOT / "tests/fixtures/format-2/detect.safetensors"
    picture = save(boxed_picture(0)[0], tmp_path / "a.png")
    lines = run(compile_c(prefix, source, tmp_path), detector, picture).splitlines()
    row = convoy.result("predict", detector, picture, "--threshold", 0.02, "--device", "cpu")
    assert lines
    for line, one in zip(lines, row["boxes"], strict=True):
        caption, box = line.split(" at ")
        assert caption == f"{one['label']} {one['score']:.2f}"
        assert list(map(float, box.split())) == pytest.approx(one["box"], rel=1e-5)


def test_the_page_on_detection_has_a_program_that_prints_boxes(prefix, convoy, tmp_path):
    (tmp_path / "classify.cpp").write_text(examples("detection.md", "cpp")[0])
    (tmp_path / "CMakeLists.txt").write_text(examples("tutorial.md", "cmake")[0])
    detector = tmp_path / "shapes.safetensors"
    detector.symlink_to(ROOT / "tests/fixtures/format-2/detect.safetensors")
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path / "build")
    pictures = [save(boxed_picture(i)[0], tmp_path / f"{i}.png") for i in range(16)]
    lines = run(tmp_path / "build/classify", *pictures, cwd=tmp_path).splitlines()
    boxes = [one for row in convoy.rows("predict", detector, *pictures) for one in row["boxes"]]
    assert lines
    for line, one in zip(lines, boxes, strict=True):
        assert line.startswith(one["label"])
        assert list(map(float, line.split()[-4:])) == pytest.approx(one["box"], rel=1e-5)


def test_a_c_program_trains(prefix, convoy, pictures, tmp_path):
    program = compile_c(prefix, examples("c.md", "c")[1], tmp_path)
    name, score = run(program, pictures, tmp_path / "m").split()
    assert float(score) == pytest.approx(
        convoy.result("eval", tmp_path / "m", pictures)[name], abs=1e-4
    )
    assert float(score) > 0.8


def test_the_command_uses_its_own_library_and_recipes(prefix, fashion_mnist, tmp_path):
    assert str(prefix) in run("ldd", prefix / "bin/convoy")
    for recipe in ("fashion-mnist", prefix / "share/convoy/recipes/fashion-mnist.toml"):
        flags = ("--recipe", recipe, "--steps", 1, "--val-fraction", 0.001, "--device", "cpu")
        run(prefix / "bin/convoy", "train", fashion_mnist, "-o", "m", *flags, cwd=tmp_path)
        assert "Sandal" in run(prefix / "bin/convoy", "info", "m", "--recipe", cwd=tmp_path)


def test_the_command_finds_its_plug_ins(prefix, data, tmp_path):
    arguments = ("train", data, "-o", tmp_path / "m", "--steps", 3, "--device", "cpu", "--json")
    output = run("mpirun", "-np", 2, prefix / "bin/convoy", *arguments, **MPI_ENVIRONMENT)
    assert json.loads(output)["steps"] == 3


def test_nothing_built_or_installed_looks_for_libraries_in_the_working_folder(build, prefix):
    built = [build / folder for folder in ("bin", "lib", "python", "elixir")]
    assert_none_loads_from_the_working_folder(*built, prefix)


def test_a_library_in_the_working_folder_is_not_loaded(build, prefix, tmp_path):
    (tmp_path / "libstdc++.so.6").write_text("not a library")
    for tree in (build, prefix):
        assert run(tree / "bin/convoy", "--version", cwd=tmp_path, LD_LIBRARY_PATH=None)
