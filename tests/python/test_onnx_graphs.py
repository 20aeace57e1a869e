"""`Model.run` on ONNX graphs from elsewhere."""

import convoy
import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx.reference import ReferenceEvaluator
from onnx_graphs import random


def graph(text):
    header = '<ir_version: 9, opset_import: ["" : 19]>'
    return onnx.parser.parse_model(f"{header} g {text}").SerializeToString()


def test_any_onnx_graph_runs_as_it_stands(device):
    text = """
        (float[N, 4] a, float[4] b, int64[2] sizes) => (float[?, ?] sum, int64[N] best) {
            joined = Add(a, b)
            sum = Reshape(joined, sizes)
            best = ArgMax<axis = 1, keepdims = 0>(joined)
        }"""
    model = convoy.load(graph(text), device=device)
    a, b = np.arange(8, dtype=np.float32).reshape(2, 4), np.array([0, 9, 0, 0], np.float32)
    for sizes in ([4, 2], [1, 8]):
        total, best = model.run(a, b, np.array(sizes))
        assert_array_equal(total, (a + b).reshape(sizes))
        assert_array_equal(best, [1, 1], strict=True)
    with pytest.raises(convoy.ShapeError, match=r"3 inputs \(a, b, sizes\)"):
        model.run(a)
    for wrong in (a[:, :3], a[0], a.astype(np.uint8)):
        with pytest.raises(convoy.ShapeError, match=r"'a' is float32\[\?, 4\]"):
            model.run(wrong, b, np.array([4, 2]))
    with pytest.raises(convoy.Error, match="cannot predict"):
        model.predict(np.zeros((8, 8, 3), np.uint8))


def test_each_call_uses_the_scales_that_it_is_given(device):
    file = graph("""(float[N, 2, H, W] x, float[2] zoom) => (float[?, ?, ?, ?] y) {
        ones = Constant<value_floats = [1.0, 1.0]>()
        scales = Concat<axis = 0>(ones, zoom)
        y = Resize<mode = "linear">(x, , scales)
    }""")
    model, theirs = convoy.load(file, device=device), onnxruntime.InferenceSession(file)
    for size, zoom in [(4, [2, 3]), (4, [3, 2]), (6, [3, 2]), (4, [0.5, 1]), (4, [2, 3])]:
        given = {"x": random(1, 2, size, size), "zoom": np.float32(zoom)}
        assert_allclose(model.run(*given.values())[0], theirs.run(None, given)[0], atol=1e-5)


SETTINGS = {
    "a reciprocal": ("s = Reciprocal(z) y = Resize(x, , s)", [1, 1, 2, 0.5]),
    "a cast": ("s = Cast<to = 7>(z) y = Resize(x, , , s)", [1, 1, 8, 3]),
    "a scaled shape": (
        """s = Shape(x)  f = Cast<to = 1>(s)  m = Mul(f, z)  t = Cast<to = 7>(m)
        y = Resize<mode = "linear">(x, , , t)""",
        [1, 1, 1.7, 0.6],
    ),
}


@pytest.mark.parametrize("name", SETTINGS)
def test_a_setting_may_be_worked_out_from_an_input(device, name):
    body, values = SETTINGS[name]
    file = graph(f"(float[1, 1, 4, 6] x, float[4] z) => (float[?, ?, ?, ?] y) {{{body}}}")
    given = {"x": random(1, 1, 4, 6), "z": np.float32(values)}
    (expected,) = onnxruntime.InferenceSession(file).run(None, given)
    assert_allclose(convoy.load(file, device=device).run(*given.values())[0], expected, atol=1e-5)


def test_a_setting_may_not_come_from_the_pictures():
    text = """(float[2, 3] x, int64[4] pads) => (float[?, ?] y) {
        least = ReduceMin<keepdims = 0>(x)
        y = Pad(x, pads, least)
    }"""
    with pytest.raises(convoy.Error, match=r"Pad at .* 'least' must follow"):
        convoy.load(graph(text)).run(random(2, 3), np.ones(4, np.int64))


@pytest.mark.parametrize(("width", "wanted"), [(7, 12), (9, 2), (13, 3), (9, 6), (10, 7), (30, 9)])
def test_a_scale_that_is_a_fraction_gives_the_size_that_was_meant(device, width, wanted):
    file = graph("""(float[1, 1, 1, W] x, float[4] scales) => (float[1, 1, 1, ?] y) {
        y = Resize<coordinate_transformation_mode = "asymmetric", nearest_mode = "floor">
            (x, , scales)
    }""")
    x = random(1, 1, 1, width)
    (y,) = convoy.load(file, device=device).run(x, np.float32([1, 1, 1, wanted / width]))
    assert_array_equal(y, x[..., np.arange(wanted) * width // wanted])


def test_labels_are_data(device):
    file = graph("""(int64[N] labels) => (int64 best) {
        table = Constant<value_floats = [1.0, 5.0, 2.0]>()
        scores = Gather(table, labels)
        best = ArgMax<keepdims = 0>(scores)
    }""")
    model = convoy.load(file, device=device)
    assert [model.run(np.array(labels))[0] for labels in ([0, 1], [-1, 0])] == [1, 0]
    with pytest.raises(convoy.Error, match="index"):
        model.run(np.array([0, 3]))


def test_masks_and_pixels_may_be_whole_numbers(device):
    file = graph("""(uint8[N, 3] pixels, bool[N, 3] mask) => (int64[N] best) {
        x = Cast<to = 1>(pixels)
        negated = Neg(x)
        kept = Where(mask, x, negated)
        best = ArgMax<axis = 1, keepdims = 0>(kept)
    }""")
    model = convoy.load(file, device=device)
    pixels = np.uint8([[1, 200, 3], [9, 8, 7]])
    for mask, best in [([[1, 0, 1], [1, 1, 1]], [2, 0]), ([[1, 1, 1], [0, 0, 0]], [1, 2])]:
        for given in (np.array(mask, bool), np.uint8(mask) * 255):
            assert_array_equal(model.run(pixels, given)[0], best)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(float[1] a, uint64[1] b) => (float[1] y) {y = Pow(a, b)}", "Pow at .* for uint64"),
        ("(float[1] a, uint64[1] b) => (float[1] y, uint64[1] b) {y = Relu(a)}", "'b' is uint64"),
    ],
)
def test_types_that_convoy_lacks_are_refused(text, message):
    with pytest.raises(convoy.Error, match=message):
        convoy.load(graph(text))


def test_another_batch_than_the_declared_one_keeps_its_samples_apart():
    x = random(3, 4)
    apart = graph("(float[1, 4] x) => (float[1, 4] y) {y = Softmax(x)}")
    assert_allclose(convoy.load(apart).run(x)[0].sum(1), 1, rtol=1e-6)
    for body in ("y = Softmax<axis = 0>(x)", "m = ReduceMean(x) y = Sub(x, m)"):
        mixing = convoy.load(graph(f"(float[1, 4] x) => (float[1, 4] y) {{{body}}}"))
        assert mixing.run(x[:1])[0].shape == (1, 4)
        with pytest.raises(convoy.ShapeError, match="'x' is declared for a batch of 1"):
            mixing.run(x)


def test_sizes_that_are_given_are_limited_as_those_of_the_file_are():
    model = convoy.load(graph("(float[1] x, int64[2] to) => (float[?, ?] y) {y = Expand(x, to)}"))
    with pytest.raises(convoy.Error, match=r"Expand at .* far too large"):
        model.run(random(1), np.array([1 << 20, 1 << 20]))


def dropout_graph(attributes):
    return graph(f"""(float[N, 5, 7] x, float ratio, bool trains)
        => (float[N, 5, 7] y, bool[N, 5, 7] mask) {{
            y, mask = Dropout{attributes}(x, ratio, trains)
        }}""")


@pytest.mark.parametrize("seed", [1, 12345, 2**32 - 1])
def test_seeded_dropout_gives_the_reference_evaluators_answer(device, seed):
    file = dropout_graph(f"<seed = {seed}>")
    model, reference = convoy.load(file, device=device), ReferenceEvaluator(file)
    for batch, ratio, trains in [(40, 0.3, True), (3, 0.9, True), (3, 0.9, False)]:
        given = {
            "x": random(batch, 5, 7),
            "ratio": np.array(ratio, np.float32),
            "trains": np.array(trains),
        }
        for ours, theirs in zip(
            model.run(*given.values()), reference.run(None, given), strict=True
        ):
            assert_allclose(ours, theirs, rtol=1e-5)


@pytest.mark.parametrize(
    ("attributes", "ratio", "message"),
    [("", 0.5, "without a seed"), ("<seed = -1>", 0.5, "its seed"), ("<seed = 0>", 1, "its ratio")],
)
def test_dropout_without_one_answer_is_refused(attributes, ratio, message):
    model = convoy.load(dropout_graph(attributes))
    with pytest.raises(convoy.Error, match=message):
        model.run(random(1, 5, 7), np.array(ratio, np.float32), np.array(True))
