"""What has been released stays: its files open, and its functions and flags exist."""

import json
import re
import shutil
import zlib

import convoy
import pytest
from doc_examples import ROOT
from numpy.testing import assert_allclose
from programs import run
from task_data import TASKS, answer_of, write_task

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
    for kind, suffix in [("model", "safetensors"), ("model", "onnx"), ("checkpoint", "ckpt")]:
        model = convoy.load(folder / f"{task}.{suffix}", device=device)
        assert model.task == task
        assert_allclose(answer_of(model), expected[kind], rtol=1e-4, atol=1e-5)

    source, _ = write_task(task, tmp_path)
    shutil.copy(folder / f"{task}.ckpt", tmp_path / "m.ckpt")
    resumed = convoy.train(source, tmp_path / "m", resume=True, device=device, precision="f32")
    assert resumed.scores["loss"] == pytest.approx(expected["loss"], rel=0.01)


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


def assert_pinned(name, found):
    pinned = set((FIXTURES / "interface" / name).read_text().splitlines())
    assert sorted(pinned - found) == [], "these were released, and must stay"
    assert sorted(found - pinned) == [], f"add these to {name} if they are to be public for ever"


def exported(build):
    listing = run("nm", "--dynamic", "--defined-only", "--demangle", build / "lib/libconvoy.so")
    return [line.split(" ", 2)[1:] for line in listing.splitlines()]


def public_symbols(build):
    def short(name):
        name = name.replace(
            "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >",
            "string",
        )
        return re.sub(r", std::allocator<[\w:]+ ?> ?|std::(__cxx11::)?|convoy::", "", name)

    # Weak symbols are inline functions and types, which the headers define.
    functions = [name for kind, name in exported(build) if kind == "T"]
    return {short(name) for name in functions if not name.startswith("convoy::detail::")}


def command_line_flags(command):
    names = re.findall(r"^  (\w+)  ", command.text("--help").split("Subcommands")[1], re.M)
    helps = {name: command.text(name, "--help") for name in names}
    listed = {name: re.findall(r"^  (-[\w,-]+)", text, re.M) for name, text in helps.items()}
    return {
        f"{name} {flag}" for name in names for flags in listed[name] for flag in flags.split(",")
    }


def test_the_exported_functions_are_pinned(build):
    assert_pinned("symbols.txt", public_symbols(build))


def test_nothing_else_is_exported_but_what_the_builds_own_parts_call(build):
    names = [name for _, name in exported(build)]
    assert [name for name in names if "convoy" not in name.split("(")[0]] == []
    parts = [build / "bin/convoy", *build.glob("lib/libconvoy_*.so"), *build.glob("python/*/*.so")]
    called = run("nm", "--dynamic", "--undefined-only", "--demangle", *parts)
    internal = [name for name in names if "convoy::detail::" in name.split("(")[0]]
    assert [name for name in internal if name not in called] == []


def test_the_flags_are_pinned(command):
    assert_pinned("flags.txt", command_line_flags(command))
