"""ONNX files that are damaged, hostile or beyond Convoy get one clear message, and quickly."""

import time

import numpy as np
import onnx
import pytest
from onnx_graphs import make_model, random, saved
from onnx_runner import OnnxRunner, RefusedError

X = random(1, 3, 4, 4)
HUGE = [1 << 20, 1 << 16]


@pytest.fixture
def refusal(build, tmp_path):
    def refusal(model):
        path = saved(model, tmp_path) if isinstance(model, onnx.ModelProto) else model
        start = time.monotonic()
        with pytest.raises(RefusedError) as caught:
            OnnxRunner(build, "cpu", tmp_path)(path, X)
        assert time.monotonic() - start < 10
        return str(caught.value)

    return refusal


def convolution():
    return make_model("y = Conv (x, w)", w=random(2, 3, 1, 1))


def test_a_file_cut_anywhere(refusal, tmp_path):
    whole, path = convolution().SerializeToString(), tmp_path / "cut.onnx"
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        assert refusal(path).startswith(f"{path}: it is cut short")


def test_a_changed_byte_never_crashes(build, tmp_path):
    body = (
        "c = Conv <pads=[1,1,1,1]> (x, w) p = MaxPool <kernel_shape=[2,2]> (c) y = Reshape (p, s)"
    )
    whole = make_model(body, w=random(1, 3, 1, 1), s=[0, -1]).SerializeToString()
    runner, path, refused = OnnxRunner(build, "cpu", tmp_path), tmp_path / "changed.onnx", 0
    for place, mask in enumerate(np.random.default_rng(0).integers(1, 256, len(whole))):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ mask]) + whole[place + 1 :])
        try:
            runner(path, X)
        except RefusedError:
            refused += 1
    assert refused > len(whole) / 2


@pytest.mark.parametrize(
    ("body", "constants", "message"),
    [
        (
            "y = Relu (b) a = Add (x, b) b = Relu (a)",
            {},
            "has a cycle through Relu at the node that gives 'b'",
        ),
        ("y = Add (x, z)", {}, "reads 'z', which nothing defines"),
        ("y = Relu (x) y = Neg (x)", {}, "defines 'y' twice"),
        ("z = Relu (x)", {}, "nothing defines the output 'y'"),
        ("y = Conv (x)", {}, "Conv at the node that gives 'y': its input 1 is missing"),
        (
            "[r] y = Relu <leak=1> (x)",
            {},
            "Relu at node 'r': its attribute 'leak' is not supported",
        ),
        ("y = Flatten <axis=1.5> (x)", {}, "its attribute 'axis' is of the wrong kind"),
        ("y = MaxPool <kernel_shape=[2,2], strides=[0,1]> (x)", {}, "the stride must be from 1"),
        ("f = Flatten (x) y = GlobalMaxPool (f)", {}, "supported only in 1-D and 2-D"),
        (
            "r = Reshape (x, s) y = MaxPool <kernel_shape=[1,1]> (r)",
            {"s": [1, 3, -1]},
            "one number",
        ),
        ('y = Einsum <equation="nc,c->n"> (x)', {}, "a term for each of its 1 inputs"),
        ('y = Einsum <equation="nc->n"> (x)', {}, "'nc' in its equation does not fit"),
        ('y = Einsum <equation="n.hw->n"> (x)', {}, "is no term"),
        ('y = Einsum <equation="nchw->nk"> (x)', {}, "cannot have 'k'"),
        ("y = GatherND (x, i)", {"i": [[0, 3]]}, "an axis of 3 has no index 3"),
        ("y = GatherND (x, i)", {"i": [[0] * 5]}, "cannot be indexed by [1, 5]"),
        ("i = Cast <to=7> (x) y = Reciprocal (i)", {}, "not supported for int64"),
        ("y = Gather (x, i)", {"i": [7]}, "an axis of 1 has no index 7"),
        ("s = Cast <to=7> (x) y = Reshape (x, s)", {}, "not from the data"),
        ("c = ConstantOfShape (s) y = Add (x, c)", {"s": HUGE}, "far too large"),
        ("y = Expand (x, s)", {"s": [*HUGE, 1, 1, 1, 1]}, "far too large"),
        ("y = Conv <pads=[0,0,999999,999999], strides=[999999,999999]> (x, x)", {}, "too large"),
        ("y = Tile (x, s)", {"s": [1, 1, *HUGE]}, "far too large"),
        ("y = Pad (x, s)", {"s": [0, 0, *HUGE, 0, 0, 0, 0]}, "far too large"),
        ('y = Resize (x, "", "", s)', {"s": [1, 3, *HUGE]}, "far too large"),
        ("r = Range (a, b, a) y = Gather (x, r)", {"a": 1, "b": 1 << 40}, "is too long"),
    ],
)
def test_a_bad_graph(refusal, body, constants, message):
    assert message in refusal(make_model(body, **constants))


def test_constants_and_formulas_cannot_multiply(refusal):
    def doubling(first):
        steps = " ".join(f"c{i + 1} = Add (c{i}, c{i})" for i in range(100))
        return make_model(f"c0 = {first} {steps} y = Reshape (x, c100)", s=[1 << 20])

    assert "far more constants" in refusal(doubling("ConstantOfShape (s)"))
    assert "shape arithmetic has more than" in refusal(doubling("Shape (x)"))


def test_unsupported_operators_are_all_listed(refusal):
    body = "[one] a = Det (x) r = Relu (a) [two] b = acme.Relu (r) y = Cos (b)"
    assert refusal(make_model(body)).splitlines() == [
        "these operators are not supported:",
        "  Det at node 'one'",
        "  acme.Relu at node 'two'",
        "  Cos at the node that gives 'y'",
    ]


@pytest.mark.parametrize(
    ("dims", "message"),
    [
        (HUGE, "but the file has 24"),
        ([-2, -3], "no tensor can have"),
        ([1 << 32] * 2, "no tensor can have"),
    ],
)
def test_a_size_that_the_file_cannot_hold(refusal, dims, message):
    model = convolution()
    model.graph.initializer[0].dims[:] = dims
    assert message in refusal(model)


def stored_outside(folder, dims=None, **entries):
    model = convolution()
    (weights,) = model.graph.initializer
    weights.ClearField("raw_data")
    weights.dims[:] = dims or weights.dims[:]
    weights.data_location = onnx.TensorProto.EXTERNAL
    for key, value in entries.items():
        weights.external_data.add(key=key, value=str(value))
    return saved(model, folder)


def test_external_data_stays_inside_the_folder(refusal, tmp_path):
    folder, outside = tmp_path / "model", tmp_path / "model.data"
    folder.mkdir()
    outside.write_bytes(bytes(24))
    (folder / "link").symlink_to(outside)
    (folder / "up").symlink_to(tmp_path)
    for location in (outside, "../model.data", "link", "up/model.data"):
        assert "not inside the model's folder" in refusal(stored_outside(folder, location=location))


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"location": "absent"}, "absent"),
        ({"offset": 1}, "data has only 24"),
        ({"offset": (1 << 64) - 1}, "data has only 24"),
        ({"offset": -1}, "no count of bytes"),
        ({"length": 8}, "is said to have 8"),
        ({"dims": HUGE}, "data has only 24"),
    ],
)
def test_external_data_must_be_there(refusal, entries, message, tmp_path):
    (tmp_path / "data").write_bytes(bytes(24))
    assert message in refusal(stored_outside(tmp_path, **{"location": "data"} | entries))
