"""An output replaces only what Convoy wrote in the same role."""

import errno
import os
import subprocess
import time

import numpy as np
import onnx
import pytest
from picture_files import load, save, write_classes
from PIL import Image
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from task_data import write_task

QUICK = ("--steps", 2, "--device", "cpu")
ROLES = ["model", "export", "report", "log", "csv", "json"]


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write_classes(tmp_path_factory.mktemp("photos"), 12)


@pytest.fixture(scope="module")
def painter(convoy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("painter")
    data, flags = write_task("translate", folder)
    convoy.text("train", data, "-o", folder / "m", *flags, "--steps", 2)
    return folder / "m"


@pytest.fixture
def commands(model, photos, tmp_path):
    """For each role, a command that lacks only the name of its output."""
    train = ("train", photos, *QUICK, "-o")
    return {
        "model": train,
        "export": ("export", model, "-o"),
        "report": (*train, tmp_path / "m", "--report"),
        "log": (*train, tmp_path / "m", "--log"),
        "csv": ("predict", model, photos, "-o"),
        "json": ("predict", model, photos, "--json", "-o"),
    }


def assert_is_kept(convoy, path, *command):
    before = path.read_bytes()
    message = convoy.refusal(*command, status=2)
    assert str(path) in message
    assert "--force" in message
    assert path.read_bytes() == before


def edit(path, role):
    """As a user would, so that the file stays sound."""
    if role == "model":
        with safe_open(path, "numpy") as file:
            metadata = file.metadata()
        save_file({name: 2 * array for name, array in load_file(path).items()}, path, metadata)
    elif role == "export":
        graph = onnx.load(path, format="protobuf")
        graph.doc_string = "Checked."
        onnx.save(graph, path, format="protobuf")
    else:
        try:
            os.setxattr(path, "user.trial", b"")
        except OSError as error:
            if error.errno == errno.ENOTSUP and role != "report":
                pytest.skip("this file system keeps no stamps")
        with path.open("a") as file:
            file.write("Checked.\n")


@pytest.mark.parametrize("role", ROLES)
def test_a_result_is_replaced_until_it_is_edited(convoy, commands, role, tmp_path):
    path = tmp_path / "result"
    path.touch()
    for _ in range(2):
        convoy.text(*commands[role], path)
    edit(path, role)
    assert_is_kept(convoy, path, *commands[role], path)
    convoy.text(*commands[role], path, "--force")
    convoy.text(*commands[role], path)


@pytest.mark.parametrize("role", ROLES[:-1])
def test_a_result_is_not_replaced_in_another_role(convoy, commands, role, tmp_path):
    path = tmp_path / "result"
    convoy.text(*commands[role], path)
    for other in set(ROLES[:-1]) - {role}:
        assert_is_kept(convoy, path, *commands[other], path)


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "webp"])
def test_a_picture_is_replaced_until_it_is_edited(convoy, painter, suffix, tmp_path):
    path = tmp_path / f"out.{suffix}"
    command = ("predict", painter, save(np.zeros((8, 8, 3), np.uint8), tmp_path / "in.png"), "-o")
    convoy.text(*command, path)
    copy = tmp_path / f"copy.{suffix}"
    copy.write_bytes(path.read_bytes())
    convoy.text(*command, copy)
    with Image.open(path) as picture:
        picture.verify()
    save((255 - load(path)).astype(np.uint8), path)
    assert_is_kept(convoy, path, *command, path)


def test_one_drawn_picture_stops_a_whole_folder(convoy, painter, photos, tmp_path):
    drawn = save(np.zeros((4, 4), np.uint8), tmp_path / max((photos / "top").iterdir()).name)
    assert_is_kept(convoy, drawn, "predict", painter, photos / "top", "-o", tmp_path)
    assert list(tmp_path.iterdir()) == [drawn]


def test_overwrite_does_not_reach_another_programs_checkpoint(convoy, photos, tmp_path):
    foreign = tmp_path / "m.ckpt"
    foreign.write_bytes(b"PK\3\4 and a pickle")
    command = ("train", photos, *QUICK, "-o", tmp_path / "m")
    assert_is_kept(convoy, foreign, *command, "--overwrite")
    convoy.text(*command, "--force")
    assert not foreign.exists()


def test_force_replaces_no_input(convoy, model, photos):
    message = convoy.refusal("predict", model, photos, "-o", model, "--force", status=2)
    assert "would replace an input" in message


def test_a_stream_is_added_to_or_refused(convoy, model, photos, tmp_path):
    path = tmp_path / "all.csv"
    path.write_text("earlier\n")
    with path.open("a") as file:
        for command, status in [(("export", model), 1), (("predict", model, photos), 0)]:
            arguments = [convoy.program, *command, "-o", "/dev/stdout", "--force"]
            assert subprocess.run(arguments, stdout=file, check=False).returncode == status
    assert path.read_text().splitlines()[:2] == ["earlier", "input,label,score"]
    assert len(path.read_text().splitlines()) == 14


def test_two_runs_cannot_share_an_output(convoy, photos, tmp_path):
    path, log = tmp_path / "m", tmp_path / "log"
    endless = ["train", photos, "-o", path, "--steps", "1000000", "--log", log, "--threads", "1"]
    with subprocess.Popen([convoy.program, *endless, "--device", "cpu", "--quiet"]) as first:
        try:
            while first.poll() is None and not log.exists():
                time.sleep(0.01)
            (tmp_path / "link").symlink_to(tmp_path)
            message = convoy.refusal("train", photos, *QUICK, "-o", tmp_path / "link/m")
            convoy.text("train", photos, *QUICK, "-o", tmp_path / "other")
        finally:
            first.kill()
    assert "another command is at work on it" in message
    convoy.text("train", photos, *QUICK, "-o", path)


def test_what_is_handed_on_names_no_folder_of_its_maker(convoy, tmp_path):
    home = tmp_path / "secret home"
    data = write_classes(home / "photos", 12)
    (data / "top/notes.txt").write_text("Blurred.")
    val = write_classes(home / "checked", 30)
    convoy.text("train", data, "-o", home / "first", *QUICK)
    flags = ("--model", home / "first", "--val", val, "--report", home / "report.html")
    convoy.text("train", data, "-o", home / "m", *QUICK, *flags)
    convoy.text("export", home / "m", "-o", home / "m.onnx")
    assert b"photos/top/notes.txt" in (home / "report.html").read_bytes()
    for name in "m", "m.onnx", "report.html":
        assert b"secret" not in (home / name).read_bytes(), name
        assert tmp_path.name.encode() not in (home / name).read_bytes(), name
    convoy.text("train", data, "-o", home / "m", *QUICK, *flags, "--resume")
