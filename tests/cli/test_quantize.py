"""`convoy quantize`, and quantized ONNX files in both directions."""

import json
import shutil

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx_files import checked_runner
from onnx_graphs import in_onnx_runtime, make_model, random, saved
from onnx_runner import OnnxRunner, RefusedError
from onnxruntime import quantization
from picture_files import save
from programs import run
from safetensors.numpy import load_file

RECIPE = """batch = 20\nlr = 0.02\nepochs = 3\nlayers = [
    { type = "conv2d", channels = 24, kernel = 3, stride = 2 },
    { type = "batch_norm" }, { type = "relu" },
    { type = "conv2d", channels = 24, kernel = 3, groups = 24 },
    { type = "batch_norm" }, { type = "relu" },
    { type = "conv2d", channels = 64, kernel = 3 }, { type = "batch_norm" }, { type = "hardswish" },
    { type = "linear", outputs = 1200 }, { type = "relu" }, { type = "linear" }]"""


def predicted(build, model, x, folder):
    """By `Model::run` on the CPU, which multiplies integers."""
    x.tofile(folder / "x")
    printed = run(build / "bin/convoy_answers", model, folder / "x", "cpu", *x.shape)
    return np.float32(json.loads(printed.splitlines()[0]))


@pytest.fixture(scope="module")
def models(convoy, data, tmp_path_factory):
    """A model, the same in int8, and what `quantize` said."""
    folder = tmp_path_factory.mktemp("quantize")
    (folder / "r.toml").write_text(RECIPE)
    exact, small = folder / "m.safetensors", folder / "q.safetensors"
    convoy.text("train", data, "-o", exact, "--recipe", folder / "r.toml", "--device", "cpu")
    return exact, small, convoy.result("quantize", exact, data, "-o", small)


def test_the_file_is_small_and_its_weights_have_seven_bits(convoy, data, models):
    exact, small, result = models
    assert result["float"] == convoy.result("eval", exact, data, "--device", "cpu")
    assert result["accuracy"] >= result["float"]["accuracy"] - 0.01 > 0.8
    assert (result["int8_layers"], result["float_layers"]) == (3, [])
    assert small.stat().st_size < 0.3 * exact.stat().st_size
    levels = [x for name, x in load_file(small).items() if name.endswith(".levels")]
    assert [31 <= np.abs(x.astype(int) - 128).max() <= 63 for x in levels] == [True] * 3
    assert convoy.result("info", small)["weights"] == "int8"


def test_every_device_scores_it_alike(convoy, data, models, device):
    _, small, result = models
    scores = convoy.result("eval", small, data, "--device", device)
    assert scores["accuracy"] == pytest.approx(result["accuracy"], abs=0.02)
    assert scores["loss"] == pytest.approx(result["loss"], abs=0.02)


def test_onnx_runtime_agrees_with_the_export(build, convoy, models, tmp_path):
    exact, small, _ = models
    convoy.text("export", small, "-o", tmp_path / "q.onnx")
    assert (tmp_path / "q.onnx").stat().st_size < 0.3 * exact.stat().st_size
    assert "QuantizeLinear" in {node.op_type for node in onnx.load(tmp_path / "q.onnx").graph.node}
    x = np.random.default_rng(0).random((16, *convoy.result("info", small)["input"]), np.float32)
    expected = checked_runner(tmp_path / "q.onnx")(x)
    assert_allclose(predicted(build, small, x, tmp_path), expected.ravel(), atol=0.01)


def test_it_gives_the_same_bytes_again(convoy, data, models, tmp_path):
    exact, small, _ = models
    convoy.text("quantize", exact, data, "-o", tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == small.read_bytes()


def test_what_it_cannot_do_is_refused(convoy, data, models, tmp_path):
    exact, small, _ = models
    before = exact.read_bytes()
    new = tmp_path / "new"
    assert "already" in convoy.refusal("quantize", small, data, "-o", new, status=2)
    assert "export" in convoy.refusal("quantize", exact, data, "-o", tmp_path / "q.onnx", status=2)
    assert "cannot train" in convoy.refusal("train", data, "-o", new, "--model", small, status=2)
    convoy.refusal("quantize", exact, data, "-o", exact, "--force", status=2)
    assert exact.read_bytes() == before
    assert not list(tmp_path.iterdir())


def test_the_layer_that_costs_accuracy_stays_in_float32(convoy, tmp_path):
    """The second layer takes a small difference of large numbers, which rounding would lose."""
    for i in range(80):
        picture = np.uint8(10 + min(i // 4, 10) * 23 + 4 * np.tile([[i % 2, 1 - i % 2]], (4, 2)))
        save(picture, tmp_path / "data" / str(i % 2) / f"{i}.png")
    signs = np.float32(np.tile([-1, 1], 8))
    model = make_model(
        """f = Flatten(x)  big = Gemm<transB = 1>(f, spread)  r = Relu(big)
        d = Gemm<transB = 1>(r, differ)  y = Gemm<transB = 1>(d, decide)""",
        "N,1,4,4",
        spread=np.vstack([np.eye(16), np.full((16, 16), 10)]).astype(np.float32),
        differ=np.tile(np.concatenate([signs, 0 * signs]), (16, 1)),
        decide=np.float32([[1] * 16, [-1] * 16]),
    )
    result = convoy.result(
        "quantize", saved(model, tmp_path), tmp_path / "data", "-o", tmp_path / "q"
    )
    assert result["accuracy"] == result["float"]["accuracy"] == 1
    assert (result["int8_layers"], result["float_layers"]) == (2, ["differ"])


def test_data_that_the_model_has_trained_on_is_enough(convoy, data, models, tmp_path):
    shutil.copytree(data, tmp_path / "train", ignore=shutil.ignore_patterns("t10k*"))
    result = convoy.result("quantize", models[0], tmp_path / "train", "-o", tmp_path / "q")
    assert (result["split"], result["int8_layers"]) == ("all", 3)


def test_levels_from_few_samples_leave_room_for_brighter_ones(convoy, tmp_path):
    """The class is whether the left half is brighter than the right."""
    halves = np.float32(np.tile([1, 1, -1, -1], 4))
    model = make_model(
        "f = Flatten(x)  y = Gemm<transB = 1>(f, w)", "N,1,4,4", w=np.stack([halves, -halves])
    )
    for name, level, count in (("dim", 100, 8), ("bright", 200, 2), ("one", 100, 1)):
        for i in range(count):
            picture = np.uint8(level + 20 * halves.reshape(4, 4) * (-1) ** i + i)
            save(picture, tmp_path / name / str(i % 2) / f"{i}.png")
    file, small = saved(model, tmp_path), tmp_path / "q"
    assert convoy.result("quantize", file, tmp_path / "dim", "-o", small)["int8_layers"] == 1
    assert convoy.result("eval", small, tmp_path / "bright")["accuracy"] == 1
    assert "one sample" in convoy.refusal(
        "quantize", file, tmp_path / "one", "-o", small, "--quiet"
    )


def test_a_model_that_gives_nan_is_refused(convoy, tmp_path):
    for i in range(4):
        save(np.full((4, 4), i, np.uint8), tmp_path / "data" / str(i % 2) / f"{i}.png")
    body = "f = Flatten(x)  n = Neg(f)  r = Sqrt(n)  y = Gemm<transB = 1>(r, w)"
    file = saved(make_model(body, "N,1,4,4", w=random(2, 16)), tmp_path)
    assert "NaN" in convoy.refusal(
        "quantize", file, tmp_path / "data", "-o", tmp_path / "q", "--quiet"
    )


@pytest.fixture
def runner(build, device, tmp_path):
    return OnnxRunner(build, device, tmp_path)


@pytest.mark.parametrize("weights", ["QInt8", "QUInt8"])
@pytest.mark.parametrize("per_channel", [False, True])
def test_a_file_from_onnx_runtimes_tool_gives_its_answers(
    build, runner, weights, per_channel, tmp_path
):
    body = """a = Conv<pads = [1, 1, 1, 1]>(x, first, bias)  b = Relu(a)
        c = Conv<pads = [1, 1, 1, 1], group = 20>(b, second)  d = Add(b, c)
        e = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(d)
        f = Flatten(e)  y = MatMul(f, third)"""
    tensors = {
        "first": random(20, 3, 3, 3),
        "bias": random(20),
        "second": random(20, 1, 3, 3),
        "third": random(320, 7),
    }
    x = random(5, 3, 8, 8)
    batches = iter([{"x": x}])

    class Calibration(quantization.CalibrationDataReader):
        def get_next(self):
            return next(batches, None)

    path, types = tmp_path / "int8.onnx", getattr(quantization.QuantType, weights)
    file = saved(make_model(body, "N,3,8,8", **tensors), tmp_path)
    quantization.quantize_static(
        file, path, Calibration(), per_channel=per_channel, weight_type=types, activation_type=types
    )
    expected = in_onnx_runtime(onnx.load(path), x)
    for found in (runner(path, x)[0], predicted(build, path, x, tmp_path).reshape(5, 7)):
        assert_allclose(found, expected, atol=1.01 * np.ptp(expected) / 255)
        assert np.mean(np.isclose(found, expected, rtol=1e-5)) > 0.8


@pytest.mark.parametrize(
    ("body", "scale", "zero"),
    [
        ("q = QuantizeLinear(x, s, z)  y = DequantizeLinear(q, s, z)", 0.25, np.int8(-3)),
        ("q = QuantizeLinear(x, s)  y = DequantizeLinear(q, s, z)", 0.25, np.uint8(9)),
        ("q = QuantizeLinear(x, s, z)  y = Cast<to = 1>(q)", 0.5, np.uint8(200)),
        (
            "q = QuantizeLinear(x, s, z)  y = DequantizeLinear(q, s, z)",
            [0.25, 2, 1],
            np.uint8([0, 99, 255]),
        ),
        (
            "q = QuantizeLinear<axis = -2>(w, s, z)  "
            "d = DequantizeLinear<axis = 0>(q, s, z)  y = Mul(x, d)",
            [0.01, 1, 0.1],
            np.int8([0, 0, 0]),
        ),
    ],
)
def test_other_forms_are_computed_as_defined(runner, body, scale, zero, tmp_path):
    x = np.arange(-600, 600, dtype=np.float32).reshape(4, 3, 100) / 8  # with many ties
    model = make_model(body, "N,3,100", s=np.float32(scale), z=zero, w=random(3, 100))
    assert_array_equal(runner(saved(model, tmp_path), x)[0], in_onnx_runtime(model, x))


def test_scales_that_do_not_fit_are_refused(runner, tmp_path):
    model = make_model(
        "q = QuantizeLinear(x, s)  y = DequantizeLinear(q, s)", "N,3", s=np.float32([1, 2])
    )
    with pytest.raises(RefusedError, match=r"scales, \[2\], do not suit axis 1"):
        runner(saved(model, tmp_path), random(2, 3))
