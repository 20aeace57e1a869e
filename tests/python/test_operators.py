"""convoy.ops and DLPack. The mathematics has its tests in C++; these are about what reaches it."""

import gc
import re
import weakref

import convoy
import numpy as np
import pytest
from convoy import ops
from doc_examples import ROOT
from numpy.testing import assert_allclose, assert_array_equal


def floats(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape, np.float32)


def test_every_public_operator_is_there():
    headers = "".join(path.read_text() for path in (ROOT / "include/convoy/ops").iterdir())
    declared = set(re.findall(r"^[A-Za-z]\w* (\w+)\(", headers, re.M))
    assert len(declared) > 90
    others = {"add", "sub", "mul", "scale", "full", "from_values", "to_values"}
    assert declared | others <= set(dir(ops))


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x,
        lambda x: x.transpose(0, 3, 1, 2),
        lambda x: x[:, ::-1, 1:, ::2],
        lambda x: np.broadcast_to(x[:1], x.shape),
        lambda x: x.ravel()[1:],
        lambda x: x[:0],
        lambda x: x[0, 0, 0, 0, ...],
    ],
)
def test_any_view_of_an_array_is_read(view):
    x = view(floats(2, 3, 4, 5))
    assert_array_equal(ops.relu(x), np.maximum(x, 0))


@pytest.mark.parametrize("dtype", ["float32", "float64", "uint8", "uint16", "int32", "int64"])
def test_memory_is_shared_both_ways(dtype):
    array = np.arange(24).astype(dtype).reshape(1, 2, 3, 4)
    tensor = convoy.tensor(array)
    assert (tensor.shape, tensor.dtype, tensor.device) == ((1, 2, 3, 4), dtype, "cpu")
    for shared in (np.from_dlpack(tensor), tensor.numpy(), np.asarray(tensor)):
        assert (shared.ctypes.data, shared.strides) == (array.ctypes.data, array.strides)
    assert not np.shares_memory(np.from_dlpack(tensor, copy=True), array)
    assert not np.shares_memory(np.array(tensor), array)


def test_memory_lasts_as_long_as_either_side_needs_it():
    array = floats(4, 4)
    expected, alive = array.copy(), weakref.ref(array)
    shared = np.from_dlpack(convoy.tensor(array))
    del array
    gc.collect()
    assert alive() is not None
    assert_array_equal(shared, expected)
    del shared
    assert alive() is None


def test_a_read_only_array_is_never_written():
    frozen = np.frombuffer(bytes(64), np.float32)
    convoy.tensor(frozen).assign(np.ones(16, np.float32))
    assert not frozen.any()
    ones = np.ones(16, np.float32)
    with pytest.raises(ValueError, match="read-only"):
        ops.batch_norm(floats(4, 16), ones, ones, frozen, ones.copy(), training=True)


def test_keywords_reach_their_options(device):
    x, w, b = floats(2, 4, 7, 6), floats(6, 2, 3, 2), floats(6)
    on_device = [convoy.tensor(array, device=device) for array in (x, w, b)]
    y = ops.conv2d(
        *on_device, stride=(2, 1), padding=(1, 0, 2, 3), dilation=(1, 2), groups=2, border="reflect"
    )
    padded = np.pad(x, [(0, 0), (0, 0), (1, 0), (2, 3)], "reflect")
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (2, 3))[:, :, ::2, :, :, ::2]
    groups = [
        np.einsum("nchwrs,kcrs->nkhw", windows[:, 2 * g : 2 * g + 2], w[3 * g : 3 * g + 3])
        for g in (0, 1)
    ]
    assert y.device.startswith(device)
    assert_allclose(y, np.concatenate(groups, 1) + b[:, None, None], atol=1e-5)


def test_options_that_are_easily_swapped():
    x = floats(1, 8, 4, 4)
    blocks = x.reshape(1, 2, 2, 2, 4, 4)
    assert_array_equal(
        ops.pixel_shuffle(x, 2), blocks.transpose(0, 3, 4, 1, 5, 2).reshape(1, 2, 8, 8)
    )
    assert_array_equal(
        ops.pixel_shuffle(x, 2, "crd"), blocks.transpose(0, 1, 4, 2, 5, 3).reshape(1, 2, 8, 8)
    )
    assert_array_equal(ops.crop2d(x, (1, 2), (3, 1)), x[..., 1:4, 2:3])
    assert_array_equal(
        ops.copy_channels(np.zeros_like(x), x, source=1, to=5, count=2).numpy()[:, 5:7], x[:, 1:3]
    )
    assert_allclose(
        ops.local_response_norm(x, 1, alpha=2, beta=3, kappa=4), x / (4 + 2 * x * x) ** 3, rtol=1e-5
    )
    values, places = ops.max_pool2d_with_indices(x, (4, 4))
    assert_array_equal(values.numpy().ravel(), x.reshape(8, 16).max(1))
    assert_array_equal(places.numpy().ravel(), x.reshape(8, 16).argmax(1))
    mean, variance = np.zeros(8, np.float32), np.ones(8, np.float32)
    ops.batch_norm(x, variance.copy(), mean.copy(), mean, variance, training=True, momentum=0.5)
    assert_allclose(mean, x.mean((0, 2, 3)) / 2, atol=1e-6)


def test_arithmetic_takes_numbers_and_arrays_on_either_side():
    a, b = floats(3, 3), floats(1, 3)
    t = convoy.tensor(a)
    result = (2 - t) * b + (b - t) / np.float32(4) + 1 / (t * t + 1) - -t @ a
    assert isinstance(result, convoy.Tensor)
    assert_allclose(result, (2 - a) * b + (b - a) / 4 + 1 / (a * a + 1) + a @ a, atol=1e-5)


def test_one_element_is_a_number():
    assert [bool(convoy.tensor([value])) for value in (0.0, 2.0)] == [False, True]
    assert f"{convoy.tensor([0.5]):.2f}" == "0.50"
    assert (np.ones((1, 2), np.float32) @ convoy.tensor([[2.0], [3.0]])).item() == 5


def test_lists_become_float32_unless_told_otherwise():
    assert convoy.tensor([[0.1]]).dtype == "float32"
    assert convoy.tensor([0.1], "float64").item() == 0.1
    assert convoy.tensor([1, 2]).dtype == "int64"


@pytest.mark.parametrize(
    ("call", "kind", "text"),
    [
        (lambda: ops.matmul(floats(2, 3), floats(2, 3)), convoy.ShapeError, r"f32\[2, 3\]"),
        (lambda: ops.relu(floats(2).astype(np.float16)), convoy.ShapeError, "no such type of 16"),
        (lambda: ops.relu(np.array(["a"])), BufferError, "DLPack"),
        (lambda: ops.relu([1.0]), TypeError, "relu"),
        (lambda: ops.pad2d(floats(1, 1, 2, 2), 1, "wrap"), convoy.UsageError, "choose from zeros"),
        (lambda: ops.full([2], 0, device="tpu"), convoy.UsageError, "unknown device"),
        (lambda: ops.full([1 << 25, 1 << 25], 0), convoy.Error, "room|large"),
    ],
)
def test_bad_arguments_raise(call, kind, text):
    with pytest.raises(kind, match=text):
        call()
