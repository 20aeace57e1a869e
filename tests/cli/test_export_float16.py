"""`convoy export --precision f16`, in ONNX Runtime and read back."""

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx import numpy_helper
from onnx_files import checked_runner, metadata_of
from onnx_graphs import in_onnx_runtime, make_model, random, saved
from picture_files import blocks, save, write_classes


@pytest.fixture
def export(convoy, tmp_path):
    def export(model, precision, *flags):
        path = tmp_path / f"{model.stem}.{precision}.onnx"
        convoy.text("export", model, "-o", path, "--precision", precision, *flags)
        return path

    return export


def weights_of(path):
    return {each.name: numpy_helper.to_array(each) for each in onnx.load(path).graph.initializer}


def test_the_file_is_halved_and_its_answers_stay(convoy, export, tmp_path):
    data, model = write_classes(tmp_path / "data", 30), tmp_path / "m"
    convoy.text("train", data, "-o", model, "--steps", 10, "--batch", 4)
    full, half = export(model, "f32"), export(model, "f16")
    assert half.stat().st_size < 0.53 * full.stat().st_size
    graphs = [onnx.load(path).graph for path in (full, half)]
    assert (graphs[0].input, graphs[0].output) == (graphs[1].input, graphs[1].output)
    assert metadata_of(half) | {"convoy.crc32": ""} == metadata_of(full) | {"convoy.crc32": ""}

    size = [side.dim_value for side in graphs[0].input[0].type.tensor_type.shape.dim[2:]]
    pixels = blocks(1, *size)[..., 0]
    x = np.float32(pixels[None, None] / 255)
    (answer,) = checked_runner(half)(x)
    assert_allclose(answer, checked_runner(full)(x)[0], atol=2e-3)
    read_back = convoy.result("predict", half, save(pixels, tmp_path / "x.png"))
    assert_allclose(read_back["probabilities"], answer, atol=1e-5)

    # Each weight comes back under its name, rounded as NumPy rounds; vectors keep all their digits.
    before, after = weights_of(full), weights_of(export(half, "f32"))
    assert before.keys() == after.keys()
    for name, weight in before.items():
        is_narrowed = weight.ndim > 1 and weight.size >= 256
        assert_array_equal(after[name], np.float16(weight) if is_narrowed else weight, name)


@pytest.mark.parametrize("axes", [(0,), (1,), (0, 1)])
def test_values_beyond_float16_stay_right(convoy, export, axes, tmp_path):
    """The channels of a convolution differ vastly in size, and the norms around it undo that."""
    sizes = np.float32(10.0 ** np.linspace(-12, 12, 16))
    outputs, inputs = (sizes if axis in axes else np.ones_like(sizes) for axis in (0, 1))
    body = """a = Conv (x, first)
        b = BatchNormalization <epsilon=1e-30> (a, ones, zeros, zeros, before)
        c = Conv (b, second)
        d = BatchNormalization <epsilon=1e-30> (c, ones, zeros, zeros, after)
        y = Flatten (d)"""
    source = make_model(
        body,
        "N,3,3,3",
        first=random(16, 3, 1, 1),
        second=random(16, 16, 3, 3) * outputs[:, None, None, None] * inputs[:, None, None],
        ones=np.ones_like(sizes),
        zeros=np.zeros_like(sizes),
        before=inputs**2,
        after=outputs**2,
    )
    half = export(saved(source, tmp_path), "f16", "--task", "regress")
    assert weights_of(half)["second/f16"].dtype == np.float16
    pixels = np.random.default_rng(0).integers(0, 256, (3, 3, 3), np.uint8)
    x = np.float32(pixels.transpose(2, 0, 1)[None] / 255)
    (expected,), (actual,) = in_onnx_runtime(source, x), checked_runner(half)(x)
    assert_allclose(actual, expected, atol=2e-3 * np.abs(expected).max())
    read_back = convoy.result("predict", half, save(pixels, tmp_path / "x.png"))
    assert_allclose(read_back["value"], actual, atol=1e-5 * np.abs(expected).max())
    assert weights_of(export(half, "f32"))["second"].shape == (16, 16, 3, 3)


def test_a_tables_scaling_keeps_its_digits(convoy, export, tmp_path):
    lines = [f"{1e-7 * i},{'ab'[i % 2]},{3e6 + 7.5 * i}" for i in range(40)]
    table, model = tmp_path / "t.csv", tmp_path / "m"
    table.write_text("\n".join(["dose,kind,price", *lines]))
    convoy.text("train", table, "-o", model, "--steps", 50)
    full, half = export(model, "f32"), export(model, "f16")
    assert half.stat().st_size < 0.7 * full.stat().st_size
    x = random(8, 3)
    assert_allclose(checked_runner(half)(x), checked_runner(full)(x), rtol=0, atol=1)
    values = [[row["value"] for row in convoy.rows("predict", m, table)] for m in (half, model)]
    assert_allclose(*values, rtol=0, atol=1)


def test_scales_that_do_not_fit_are_refused(convoy, export, tmp_path):
    source = make_model("f = Flatten (x)  y = Gemm (f, w)", "N,1,8,8", w=random(64, 4) * 1e-9)
    damaged = onnx.load(export(saved(source, tmp_path), "f16"))
    (scales,) = [each for each in damaged.graph.initializer if each.name.endswith("scales0")]
    scales.CopyFrom(numpy_helper.from_array(np.float32([[1], [2]]), scales.name))
    assert "does not fit its weight" in convoy.refusal("info", saved(damaged, tmp_path))


def test_other_precisions_are_refused(convoy, model, tmp_path):
    flags = ("-o", tmp_path / "m.onnx", "--precision", "bf16")
    assert "f16" in convoy.refusal("export", model, *flags, status=2)
