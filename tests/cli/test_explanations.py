"""What else a classifier gives: its embeddings, and the places that it looked at."""

import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from picture_files import load, save
from programs import run
from safetensors.numpy import load_file

BLOCK = """{ type = "conv2d", channels = 8, kernel = 3, padding = 1 }, { type = "batch_norm" },
    { type = "relu" }, { type = "max_pool2d", kernel = 2 }"""
HEADS = {"pooled": '{ type = "global_avg_pool2d" }, ', "flat": ""}
PYTHON = """import convoy, sys
print(*convoy.load(sys.argv[1], embed=True).predict(sys.argv[2]).embedding)"""


def patched(number):
    """Noise with a red or a green patch, which is its class, and a blue one that means nothing."""
    random = np.random.default_rng(number)
    picture = random.integers(0, 90, (32, 48, 3), np.uint8)
    for channel, half in zip((2, number % 2), random.permutation(2), strict=True):
        y, x = random.integers(0, 24), 24 * half + random.integers(0, 16)
        picture[y : y + 8, x : x + 8, channel] = 255
    return picture, (y, x)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("patches")
    for number in range(240):
        save(patched(number)[0], folder / f"{['red', 'green'][number % 2]}/{number}.png")
    return folder


def train(convoy, data, folder, head, *flags):
    layers = f'layers = [{BLOCK}, {BLOCK}, {HEADS[head]}{{ type = "linear", name = "head" }}]'
    (folder / "r.toml").write_text(f"batch = 16\nsteps = 400\nlr = 0.01\n{layers}")
    convoy.result("train", data, "-o", folder / "m", "--recipe", folder / "r.toml", *flags)
    return folder / "m"


@pytest.mark.parametrize(
    ("head", "task"), [("pooled", "classify"), ("flat", "classify"), ("pooled", "tag")]
)
def test_the_peak_lies_in_the_patch_that_decides(convoy, data, tmp_path, device, head, task):
    numbers = range(1000, 1020, 2) if task == "tag" else range(1000, 1010)
    if task == "tag":  # a red patch is there or not
        lines = [f"{file},{'red' * (file.parent.name == 'red')}" for file in data.rglob("*.png")]
        data = tmp_path / "tags.csv"
        data.write_text("\n".join(["file,tags", *sorted(lines)]))
    model = train(convoy, data, tmp_path, head, "--task", task, "--device", device)
    for number in numbers:
        # Taller than the frame, so that it is padded into that.
        save(
            np.pad(patched(number)[0], ((0, 8), (0, 0), (0, 0)), "edge").repeat(4, 0).repeat(4, 1),
            tmp_path / f"new/{number}.png",
        )
    rows = convoy.rows(
        "predict", model, tmp_path / "new", "--draw", tmp_path / "drawn", "--device", device
    )
    for number, row in zip(numbers, rows, strict=True):
        opacity = 130 / 255
        glow = (load(row["drawing"])[:160, :192] - (1 - opacity) * load(row["input"])) / opacity
        peak = np.unravel_index(np.abs(glow - (255, 20, 0)).sum(2).argmin(), (160, 192))
        # This tagger answers to the patch's edges, in part from just outside them.
        reach = 7 if task == "tag" else 4
        assert np.abs(np.array(peak) / 4 - 4 - patched(number)[1]).max() <= reach


def test_the_report_shows_where_it_looked_for_each_mistake(convoy, data, tmp_path):
    train(convoy, data, tmp_path, "pooled", "--steps", 1, "--report", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert page.count("alt='where the model looked'") == page.count("<dd class='guess'") > 0


def test_an_embedding_is_what_the_head_takes_in_every_form(convoy, data, tmp_path):
    model, picture = train(convoy, data, tmp_path, "pooled", "--steps", 20), data / "red/0.png"
    rows = convoy.rows("predict", model, data, "--embed")
    embeddings, weights = np.array([row["embedding"] for row in rows]), load_file(model)
    logits = embeddings @ weights["head.weight"].T + weights["head.bias"]
    probabilities = [row["probabilities"] for row in convoy.rows("predict", model, data)]
    assert_allclose(np.exp(logits) / np.exp(logits).sum(1, keepdims=True), probabilities, rtol=1e-4)

    names = convoy.text("predict", model, data, "--embed", "-o", tmp_path / "e.npy").splitlines()
    assert names == [row["input"] for row in rows]
    assert_allclose(np.load(tmp_path / "e.npy"), embeddings)
    convoy.text("export", model, "-o", tmp_path / "m.onnx")
    (again,) = convoy.rows("predict", tmp_path / "m.onnx", picture, "--embed")
    own = embeddings[names.index(str(picture))]
    assert_allclose(again["embedding"], own, rtol=1e-4, atol=1e-6)
    assert_allclose(
        np.array(run(sys.executable, "-c", PYTHON, model, picture).split(), float),
        own,
        rtol=1e-4,
        atol=1e-6,
    )


def test_an_array_of_the_users_is_kept(convoy, data, tmp_path):
    model = train(convoy, data, tmp_path, "pooled", "--steps", 1)
    np.save(tmp_path / "own.npy", np.ones(3, np.float32))
    flags = ("--embed", "-o", tmp_path / "own.npy")
    assert "--force" in convoy.refusal("predict", model, data, *flags, status=2)
    assert np.load(tmp_path / "own.npy").tolist() == [1, 1, 1]
    assert "--embed" in convoy.refusal("predict", model, data, "-o", tmp_path / "new.npy", status=2)
