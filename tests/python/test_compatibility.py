"""What has been released stays: its files open, and answer as they did."""

import json
import re
import shutil
import zlib

import convoy
import pytest
from doc_examples import ROOT
from numpy.testing import assert_allclose
from programs import run
from task_data import TASKS, WITHOUT_STEPS, answer_of, write_task

FIXTURES = ROOT / "tests/fixtures"
FORMATS = sorted(FIXTURES.glob("format-*"), key=lambda folder: int(folder.name.split("-")[1]))
EXPECTED = {folder.name: json.loads((folder / "expected.json").read_text()) for folder in FORMATS}


def test_each_task_has_fixtures_in_the_newest_format():
    assert sorted(EXPECTED[FORMATS[-1].name]) == sorted(TASKS), "tests/fixtures/write.py adds them"


@pytest.mark.parametrize(
    ("version", "task"), [(name, task) for name in EXPECTED for task in EXPECTED[name]]
)
def test_stored_files_predict_and_resume_as_they_did(version, task, device, tmp_path):
    folder, expected = FIXTURES / version, EXPECTED[version][task]
    files = [("model", "safetensors"), ("model", "onnx"), ("checkpoint", "ckpt")]
    for kind, suffix in files[:2] if task in WITHOUT_STEPS else files:
        model = convoy.load(folder / f"{task}.{suffix}", device=device)
        assert model.task == task
        assert_allclose(answer_of(model), expected[kind], rtol=1e-4, atol=1e-5)
    if task in WITHOUT_STEPS:
        return

    source, _ = write_task(task, tmp_path)
    shutil.copy(folder / f"{task}.ckpt", tmp_path / "m.ckpt")
    resumed = convoy.train(source, tmp_path / "m", resume=True, device=device, precision="f32")
    assert resumed.scores["loss"] == pytest.approx(expected["loss"], rel=0.01)


@pytest.mark.parametrize("folder", FORMATS[1:], ids=lambda folder: folder.name)
def test_stored_quantized_files_predict_as_they_did(folder, device):
    expected = json.loads((folder / "quantized.json").read_text())
    for name in ("quantized.safetensors", "quantized.onnx"):
        # A value on the edge between two levels may go either way.
        assert_allclose(answer_of(convoy.load(folder / name, device=device)), expected, atol=2e-3)


@pytest.mark.parametrize("suffix", ["safetensors", "ckpt"])
def test_a_newer_format_is_refused_by_its_number(suffix):
    file = (FORMATS[-1] / f"classify.{suffix}").read_bytes()
    file = file.replace(b'"convoy.version":"2"', b'"convoy.version":"7"')
    blank = re.sub(rb'(?<="convoy.crc32":")\w{8}', b"0" * 8, file)
    sealed = blank.replace(b"0" * 8, b"%08x" % zlib.crc32(blank), 1)
    with pytest.raises(
        convoy.Error, match="format version 7, and this Convoy reads up to version 2"
    ):
        convoy.load(sealed)


def test_the_library_exports_only_its_own_names(build):
    listing = run("nm", "--dynamic", "--defined-only", "--demangle", build / "lib/libconvoy.so")
    names = [line.split(" ", 2)[2] for line in listing.splitlines()]
    assert "convoy_train" in names
    assert [name for name in names if "convoy" not in name.split("(")[0]] == []
