"""`convoy predict --draw`."""

import numpy as np
import pytest
from doc_examples import ROOT
from onnx_graphs import make_model, saved
from picture_files import blocks, load, save, write_blocks
from PIL import Image

HEIGHT, WIDTH = 40, 300


@pytest.fixture
def segmenter(tmp_path):
    """Each pixel's class is its brightest channel."""
    return saved(make_model("y = Softmax <axis=1> (x)"), tmp_path)


def stripes(*classes):
    """A pale picture, with a stripe for each class."""
    labels = np.tile(np.repeat(classes, WIDTH // len(classes)), (HEIGHT, 1))
    return np.uint8(120 + 10 * np.eye(3)[labels])


@pytest.fixture
def draw(convoy, segmenter, tmp_path):
    def draw(pixels, names=None, model=segmenter):
        flags = ["-o", tmp_path / "masks", "--draw", tmp_path / "drawn"]
        if names:
            (tmp_path / "names").write_text("\n".join(names))
            flags += ["--classes", tmp_path / "names"]
        row = convoy.result("predict", model, save(pixels, tmp_path / "in.png"), *flags)
        assert row["drawing"] == str(tmp_path / "drawn/in.png")
        return load(row["drawing"]).astype(int)

    return draw


def colours_in(pixels):
    return {tuple(colour) for colour in pixels.reshape(-1, 3)}


def test_each_class_has_a_tint_that_the_legend_shows(draw, tmp_path):
    pixels = stripes(0, 1, 2)
    drawn = draw(pixels)
    assert (load(tmp_path / "masks/in.png") == pixels.argmax(2)).all()
    assert drawn.shape[1] == WIDTH
    swatches = np.array(list(colours_in(drawn[HEIGHT:])))
    tints = drawn[20, 50::100]
    for tint, own in zip(tints, pixels[20, 50::100], strict=True):
        assert np.abs(0.55 * own + 0.45 * swatches - tint).max(1).min() <= 1
    assert all(np.abs(tints[i] - tints[i - 1]).max() > 60 for i in range(3))

    fewer = draw(stripes(2, 0))
    assert (fewer[20, 50] == tints[2]).all()
    assert len([c for c in colours_in(fewer[HEIGHT:]) if len(set(c)) > 1]) == 1


def test_names_that_differ_look_different(draw):
    names = ["road", "Road", "raod", "résumé", "resume", "дорога", "δρόμος", "猫", "x" * 500]
    legends = [draw(stripes(1), ["a", name, "b"])[HEIGHT:] for name in names]
    assert len({legend.tobytes() for legend in legends}) == len(names)
    assert legends[-1].shape[1] < 700
    assert (draw(stripes(1), ["a", "re\u0301sume\u0301", "b"])[HEIGHT:] == legends[3]).all()

    def lettering(label):
        return draw(stripes(label), ["鳥", "猫", "犬"])[HEIGHT:, 30:]

    assert (lettering(1) != lettering(2)).any()


def test_a_tiny_picture_keeps_a_legible_legend(draw):
    drawn = draw(stripes(1)[:2, :3], ["a", "a long name", "b"])
    rows, columns = np.nonzero(drawn[2:, 30:].max(2) < 100)
    assert np.ptp(rows) >= 12
    assert np.ptp(columns) >= 100


def test_a_dark_deep_picture_is_made_visible(draw):
    levels = np.uint16(np.tile(np.linspace(20000, 21000, WIDTH), (HEIGHT, 1)))
    drawn = draw(levels)
    assert drawn[20, -1, 0] - drawn[20, 0, 0] > 120


def test_coloured_masks_keep_their_colours(convoy, draw, tmp_path):
    colours = np.uint8([[200, 30, 90], [10, 140, 250]])
    write_blocks(tmp_path / "data/images")
    write_blocks(tmp_path / "data/masks", change=lambda pixels: colours[pixels[..., 0] // 128])
    convoy.text("train", tmp_path / "data", "-o", tmp_path / "m", "--steps", 2, "--batch", 2)
    drawn = draw(blocks(0), model=tmp_path / "m")
    mask = load(tmp_path / "masks/in.png")
    assert {c for c in colours_in(drawn[len(mask) :]) if len(set(c)) > 1} == colours_in(mask)


def test_drawings_replace_only_convoys_own_pictures(convoy, segmenter, tmp_path):
    photos, masks = tmp_path / "photos", tmp_path / "masks"
    save(stripes(0, 1), photos / "deep/a.png")
    predict = ("predict", segmenter, photos, "-o", masks, "--quiet", "--draw")
    for folder, message in ((photos, "replace an input"), (masks / "x/..", "both a result and")):
        assert message in convoy.refusal(*predict, folder, "--force", status=2)
    theirs = save(blocks(0), tmp_path / "drawn/deep/a.png")
    assert "not Convoy's own" in convoy.refusal(*predict, tmp_path / "drawn", status=2)
    assert (load(theirs) == blocks(0)).all()
    assert not masks.exists()

    convoy.text(*predict, tmp_path / "drawn", "--force")
    assert Image.open(theirs).width == WIDTH
    for _ in range(2):
        drawing = convoy.result(*predict, photos / "drawn")["drawing"]
        assert drawing == str(photos / "drawn/deep/a.png")


def test_a_task_that_draws_nothing_says_so(convoy, tmp_path):
    model = ROOT / "tests/fixtures/format-2/upscale.safetensors"
    picture = save(blocks(0), tmp_path / "in.png")
    message = convoy.refusal("predict", model, picture, "--draw", tmp_path / "drawn", status=2)
    assert "--draw is only for the tasks classify, tag, segment, detect and anomaly" in message
    assert not (tmp_path / "drawn").exists()
