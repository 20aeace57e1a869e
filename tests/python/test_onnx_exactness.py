"""`Model.run` on integers, and at the corners of operators: the exact answer, or a refusal."""

import convoy
import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx import TensorProto, helper, numpy_helper

NARROW = [np.int8, np.uint8, np.int16, np.uint16, np.int32]


@pytest.fixture(params=["inputs", "constants"])
def run(request, device):
    """Gives y. The arrays are computed on the device as inputs, and on the host as constants."""

    def run(body, **arrays):
        text = f'<ir_version: 9, opset_import: ["" : 19]> g () => (y) {{{body}}}'
        model, given = onnx.parser.parse_model(text), []
        for name, values in ({"unread": np.float32([0])} | arrays).items():
            x = np.asarray(values)
            if request.param == "constants" and name != "unread":
                model.graph.initializer.append(numpy_helper.from_array(x, name))
                continue
            kind = helper.np_dtype_to_tensor_dtype(x.dtype)
            model.graph.input.append(helper.make_tensor_value_info(name, kind, x.shape))
            given.append(x.astype(np.int64) if x.dtype in (np.int8, np.int16) else x)
        return convoy.load(model.SerializeToString(), device=device).run(*given)[0]

    return run


def extremes(kind):
    limits = np.iinfo(kind)
    drawn = np.random.default_rng(0).integers(limits.min, limits.max, 8)
    return np.array([limits.min, limits.min + 1, limits.max, 1, 3, *drawn], kind)


@pytest.mark.parametrize("kind", NARROW)
def test_integers_wrap_around(run, kind):
    a, b = extremes(kind)[:, None], extremes(kind)
    for op, expected in (("Add", a + b), ("Sub", a - b), ("Mul", a * b)):
        assert_array_equal(run(f"y = {op}(a, b)", a=a, b=b), expected)
    assert_array_equal(run("y = Abs(a)", a=a), np.abs(a))
    assert_array_equal(run("y = Neg(a)", a=a), -a)
    assert_array_equal(run("s = Add(a, b) y = Less(s, a)", a=a, b=b), a + b < a)


@pytest.mark.parametrize("kind", NARROW)
def test_a_cast_keeps_the_low_bits(run, kind):
    to = helper.np_dtype_to_tensor_dtype(np.dtype(kind))
    for x in (*map(extremes, NARROW), np.array([2**31, -(2**40) - 5, 2**52 + 3])):
        assert_array_equal(run(f"y = Cast<to = {to}>(x)", x=x), x.astype(kind))


def test_large_integers_are_exact(run):
    a, b = np.array([[2**53 - 1], [-(2**53) + 5], [7], [-7]]), np.array([3, -3, 2**40 + 1])
    assert_array_equal(run("y = Mod(a, b)", a=a, b=b), a % b)
    assert_array_equal(run("y = Mod<fmod = 1>(a, b)", a=a, b=b), np.fmod(a, b))
    assert_array_equal(run("y = Div(a, b)", a=a, b=b), (a - np.fmod(a, b)) // b)
    assert_array_equal(run("y = Pow(a, b)", a=[3, -7], b=[30, 15]), [3**30, (-7) ** 15])
    assert_array_equal(run("y = ReduceProd(a)", a=[[9973, -9967, 9949]]), [[9973 * -9967 * 9949]])
    assert_array_equal(run("y = Min(a, b)", a=[5], b=[2**63 - 1]), [5])


def test_truth_values_alone(run):
    a, b = np.array([[False], [True]]), np.array([False, True])
    assert_array_equal(run("n = Not(b) k = And(a, n) y = Xor(k, b)", a=a, b=b), (a & ~b) ^ b)


@pytest.mark.parametrize(
    ("body", "a", "b", "message"),
    [
        ("y = Mul(a, b)", [3**20], [3**19], r"Mul at .* 2\^53"),
        ("y = Sub(a, b)", [2**60 + 1], [2**60], r"Sub at .* 2\^53"),
        ("y = Equal(a, b)", [2**60 + 1], [2**60], r"Equal at .* 2\^53"),
        ("y = Max(a, b)", [2**60 + 1], [0], r"'y': .* 2\^53"),
        ("y = Cast<to = 6>(a)", [2**60 + 1], [0], r"Cast at .* 2\^53"),
        ("y = ReduceSum(a)", [[2**53 - 1, 2, 1 - 2**53]], [0], r"ReduceSum at .* 2\^53"),
        ("y = Pow(a, b)", [3], [33], r"Pow at .* 2\^48"),
        ("y = Pow(a, b)", np.int32([3]), np.int32([21]), "int32 cannot hold"),
        ("y = ReduceSum(a)", np.int32([2**31 - 1, 1]), [0], "int32 cannot hold"),
        ("y = Cast<to = 6>(a)", np.float32([1e10]), [0], "int32 cannot hold"),
        ("y = Cast<to = 7>(a)", np.float32([np.nan]), [0], "int64 cannot hold"),
        ("y = Div(a, b)", [1], [0], "Div at .* by 0"),
        ("y = Mod(a, b)", [1], [0], "Mod at .* by 0"),
    ],
)
def test_integers_without_an_exact_answer_are_refused(run, body, a, b, message):
    with pytest.raises(convoy.Error, match=message):
        run(body, a=a, b=b)


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_remainders_of_floats_are_exact(run, kind):
    a, b = kind([[1], [-1], [1e8], [-123456.7], [3e38]]), kind([0.1, -3, 1e-30, np.inf])
    assert_array_equal(run("y = Mod<fmod = 1>(a, b)", a=a, b=b), np.fmod(a, b))


@pytest.mark.parametrize("to", [TensorProto.FLOAT16, TensorProto.BFLOAT16])
def test_a_cast_to_16_bits_rounds(run, to):
    # Every tie of either type is among these, with the numbers next to it.
    ties = np.arange(1 << 20, dtype=np.uint32) << 12
    x = np.concatenate([ties[::7], ties[::5] + 1, ties[1::3] - 1]).view(np.float32)
    x = np.concatenate([x[np.isfinite(x)], np.float32([np.inf, -np.inf, np.nan, 65520])])
    with np.errstate(over="ignore"):
        expected = x.astype(helper.tensor_dtype_to_np_dtype(to)).astype(np.float32)
    assert_array_equal(run(f"y = Cast<to = {to}>(x)", x=x), expected)


def test_a_cast_to_float32_rounds(run):
    assert_array_equal(run("f = Cast<to = 1>(x) y = Cast<to = 7>(f)", x=[2**24 + 1]), [2**24])


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "wrap"])
@pytest.mark.parametrize("shape", [(1, 1, 4, 5), (4, 5)])
def test_pad_crops_before_it_makes_a_border(run, mode, shape):
    x, kept = np.arange(20, dtype=np.float32).reshape(shape), [0] * (len(shape) - 2)
    y = run(f'y = Pad<mode = "{mode}">(x, pads)', x=x, pads=[*kept, 1, -2, *kept, -2, 2])
    assert_array_equal(y.reshape(3, 5), np.pad(x.reshape(4, 5)[:2, 2:], [(1, 0), (0, 2)], mode))


def test_logarithms_of_sums_take_infinities(run):
    x = np.float32([[-np.inf] * 2, [1, np.inf], [-np.inf, 1], [np.inf] * 2, [np.nan, 1], [500] * 2])
    y = run("y = ReduceLogSumExp<keepdims = 0>(x, axes)", x=x, axes=[1])
    assert_allclose(y, [-np.inf, np.inf, 1, np.inf, np.nan, 500 + np.log(2)], rtol=1e-6)
    y = run(
        "y = ReduceLogSum<keepdims = 0>(x, axes)", x=np.float32([[0, 0], [1, np.inf]]), axes=[1]
    )
    assert_array_equal(y, [-np.inf, np.inf])


@pytest.mark.parametrize(
    ("begin", "end", "step", "taken"),
    [
        (-9, -100, -1, [0]),
        (-9, 0, -1, []),
        (99, -(2**63), -2, [4, 2, 0]),
        (-99, 2**63 - 1, 3, [0, 3]),
        (7, 9, 1, []),
        (1, 4, 2**63 - 1, [1]),
    ],
)
def test_a_slice_clamps_its_ends(run, begin, end, step, taken):
    x = np.arange(10, dtype=np.float32).reshape(2, 5)
    y = run("y = Slice(x, b, e, a, s)", x=x, b=[begin], e=[end], a=[1], s=[step])
    assert_array_equal(y, x[:, taken])


def test_a_slice_that_runtimes_disagree_on_is_refused(run):
    with pytest.raises(convoy.Error, match="runtimes disagree"):
        run("y = Slice(x, b, e, a, s)", x=[1, 2], b=[1], e=[2**63 - 1], a=[0], s=[-1])
