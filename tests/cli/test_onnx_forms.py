"""The forms in which foreign ONNX files give their results, and the sizes that they take."""

import numpy as np
import pytest
from onnx_files import checked_runner
from onnx_graphs import in_onnx_runtime, make_model, random, saved
from picture_files import blocks, load, save, write_blocks
from PIL import Image
from safetensors.numpy import load_file

CONSTANTS = {
    "filters": random(8, 3, 3, 3),
    "head": random(4, 8, 1, 1),
    "single": random(1, 8, 1, 1),
    "gate": random(8, 8, 1, 1),
    "back": random(8, 1, 2, 2),
    "matrix": random(8, 4),
    "taps": random(1, 1, 3),
    "half": np.float32(0.5),
    "first": [0],
    "second": [1],
    "twice": np.float32([1, 1, 2, 2]),
    "rows": [-1, 4],
    "row": [0, 1, -1],
}
MAPS = "xs = Sub (x, half)  c = Conv <pads=[1,1,1,1]> (xs, filters)  maps = Tanh (c)"
STRIDED = MAPS.replace("pads=", "strides=[2,2], pads=")
TO_LAST = "Transpose <perm=[0,2,3,1]>"


def floats_of(pixels):
    return np.float32(pixels[None] / 255).transpose(0, 3, 1, 2)


def resized(planes, height, width):
    return np.stack([Image.fromarray(p).resize((width, height), Image.BILINEAR) for p in planes])


@pytest.fixture
def check_mask(convoy, device, tmp_path):
    def check_mask(model, pixels, scores):
        """`scores` are [classes, H, W]. Gives the warnings."""
        picture, mask = save(pixels, tmp_path / "in.png"), tmp_path / "mask.png"
        done = convoy.run(
            "predict", saved(model, tmp_path), picture, "-o", mask, "--device", device
        )
        assert done.returncode == 0, done.stderr
        ranked = np.sort(scores, 0)
        assert len(np.unique(load(mask))) > 1
        assert (load(mask) == scores.argmax(0))[ranked[-1] - ranked[-2] > 1e-4].all()
        return done.stderr

    return check_mask


CHANNELS_LAST = {
    "transposed": f"a = Conv (maps, head)  y = {TO_LAST} (a)",
    "softmax": f"a = Conv (maps, head)  t = {TO_LAST} (a)  y = Softmax (t)",
    "linear": f"t = {TO_LAST} (maps)  y = MatMul (t, matrix)",
    "softmax_of_rows": f"""a = Conv (maps, head)  t = {TO_LAST} (a)  s = Shape (t)
        r = Reshape (t, rows)  p = Softmax (r)  y = Reshape (p, s)""",
}


@pytest.mark.parametrize("size", [(4, 4), (9, 14)], ids=["as_many_as_classes", "oblong"])
@pytest.mark.parametrize("name", CHANNELS_LAST)
def test_classes_may_come_last(check_mask, name, size):
    model = make_model(f"{MAPS} {CHANNELS_LAST[name]}", "N,3,{},{}".format(*size), **CONSTANTS)
    pixels = np.uint8(random(*size, 3) * 99 % 256)
    check_mask(model, pixels, in_onnx_runtime(model, floats_of(pixels))[0].transpose(2, 0, 1))


def test_classes_may_come_second_after_an_input_with_channels_last(check_mask):
    maps = MAPS.replace("(x,", "(t,")
    body = f"t = Transpose <perm=[0,3,1,2]> (x)  {maps}  y = Conv (maps, head)"
    model, pixels = make_model(body, "N,12,12,3", **CONSTANTS), blocks(0, 12, 12)
    check_mask(model, pixels, in_onnx_runtime(model, np.float32(pixels[None] / 255))[0])


@pytest.mark.parametrize(("batch", "axes"), [("N", [1]), (1, [1]), (1, [0]), (1, [0, 1])], ids=str)
def test_a_mask_may_lack_its_axes_of_one(check_mask, batch, axes):
    body = f"{MAPS} z = Conv (maps, single)  p = Sigmoid (z)  y = Squeeze (p, axes)"
    model, pixels = make_model(body, f"{batch},3,9,14", axes=axes, **CONSTANTS), blocks(0, 9, 14)
    chance = in_onnx_runtime(model, floats_of(pixels)).reshape(9, 14)
    check_mask(model, pixels, np.stack([1 - chance, chance]))


@pytest.mark.parametrize(
    ("batch", "ending"),
    [
        (1, "s = Squeeze (f, first)  m = MatMul (s, matrix)  y = Softmax (m)"),
        ("N", "r = Reshape (f, row)  e = Conv (r, taps)  y = Softmax (e)"),
    ],
)
def test_a_row_may_have_other_axes_of_one(convoy, batch, ending, tmp_path):
    body = f"{MAPS} g = GlobalAveragePool (maps)  f = Flatten (g)  {ending}"
    model = make_model(body, f"{batch},3,12,12", **CONSTANTS)
    pictures = [save(blocks(i, 12, 12), tmp_path / f"{i}.png") for i in range(3)]
    rows = convoy.rows("predict", saved(model, tmp_path), *pictures)
    for picture, row in zip(pictures, rows, strict=True):
        expected = in_onnx_runtime(model, floats_of(load(picture))).ravel()
        assert row["probabilities"] == pytest.approx(expected, abs=1e-5)


def test_tokens_are_no_picture(convoy, tmp_path):
    model = make_model(f"{MAPS} y = Reshape (maps, s)", "N,3,8,8", s=[0, 8, 64], **CONSTANTS)
    assert "neither a row nor a picture" in convoy.refusal("info", saved(model, tmp_path))


ONE_SIZE = {
    "pooled_gate": """p = AveragePool <kernel_shape=[8,12], strides=[8,12]> (maps)
        k = Conv (p, gate)  s = Sigmoid (k)  m = Mul (maps, s)  a = Conv (m, head)
        y = Resize <mode="linear"> (a, "", twice)""",
    "fixed_resize": 'a = Conv (maps, head)  y = Resize <mode="linear"> (a, "", "", fixed)',
    "each_alone": """m = ReduceMean (maps)  d = Sub (maps, m)  a = Conv (d, head)
        y = Resize <mode="linear"> (a, "", "", fixed)""",
}


@pytest.mark.parametrize("name", ONE_SIZE)
def test_a_segmenter_of_one_size_takes_any_picture(convoy, check_mask, name, tmp_path):
    body = f"{STRIDED} {ONE_SIZE[name]}"
    model = make_model(body, "1,3,16,24", fixed=[1, 4, 16, 24], **CONSTANTS)
    convoy.text("export", saved(model, tmp_path), "-o", tmp_path / "again.onnx")
    for size in ((16, 24), (50, 37), (17, 29)):
        pixels = blocks(0, *size)
        stretched = resized(floats_of(pixels)[0], 16, 24)[None]
        scores = resized(in_onnx_runtime(model, stretched)[0], *size)
        assert "takes only 16x24" in check_mask(model, pixels, scores)
        exported = checked_runner(tmp_path / "again.onnx")(floats_of(pixels))[0]
        assert exported == pytest.approx(np.exp(scores) / np.exp(scores).sum(0), abs=1e-4)


@pytest.mark.parametrize(
    "maps",
    [
        STRIDED,
        STRIDED.replace("[2,2]", "[3,5]"),
        MAPS.replace("Tanh", "MaxPool <kernel_shape=[3,3], strides=[3,3]>"),
    ],
    ids=["whole", "rounded_up", "rounded_down"],
)
def test_scores_at_a_stride_are_enlarged(check_mask, maps):
    model = make_model(f"{maps} y = Conv (maps, head)", **CONSTANTS)
    pixels = blocks(0, 21, 30)
    scores = resized(in_onnx_runtime(model, floats_of(pixels))[0], 21, 30)
    assert "resized" in check_mask(model, pixels, scores)


@pytest.mark.parametrize("side", [4, 12])
def test_scores_for_the_middle_alone_are_not_stretched(convoy, side, tmp_path):
    body = "c = Conv (x, filters)  y = Conv (c, head)"
    path = saved(make_model(body, f"N,3,{side},{side}", **CONSTANTS), tmp_path)
    assert f"gives [4, {side - 2}, {side - 2}]" in convoy.refusal("info", path)


def test_a_transposed_head_segments_and_learns_other_classes(convoy, check_mask, tmp_path):
    body = f"{STRIDED} z = ConvTranspose <strides=[2,2]> (maps, back, bias)  y = Sigmoid (z)"
    model, pixels = make_model(body, bias=random(1), **CONSTANTS), blocks(0, 16, 24)
    (chance,) = in_onnx_runtime(model, floats_of(pixels))[0]
    check_mask(model, pixels, np.stack([1 - chance, chance]))

    write_blocks(tmp_path / "data/images")
    write_blocks(tmp_path / "data/masks", change=lambda pixels: pixels[..., 0] // 86)
    flags = ("--model", saved(model, tmp_path), "--steps", 2, "--batch", 2, "--device", "cpu")
    convoy.text("train", tmp_path / "data", "-o", tmp_path / "m", *flags)
    tensors = load_file(tmp_path / "m")
    assert (tensors["back"].shape, tensors["bias"].shape) == ((8, 3, 2, 2), (3,))
