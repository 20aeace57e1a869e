"""Imported graphs against ONNX Runtime, at other sizes than the importer saw."""

import itertools

import numpy as np
import onnx
import pytest
from onnx import helper
from onnx_graphs import in_onnx_runtime, make_model, random, saved
from onnx_runner import OnnxRunner, RefusedError, relative_error

SHAPES = [(2, 3, 8, 9), (1, 3, 11, 14), (3, 3, 13, 7)]
FILTERS = random(4, 3, 3, 3)


@pytest.fixture
def runner(build, device, tmp_path):
    return OnnxRunner(build, device, tmp_path)


@pytest.fixture
def agrees(runner, tmp_path):
    def agrees(model, shapes=SHAPES):
        inputs = [random(*shape) for shape in shapes]
        report = runner.report(saved(model, tmp_path), inputs)
        for x, y in zip(inputs, report["results"], strict=True):
            assert relative_error(y, in_onnx_runtime(model, x)) < 1e-5
        return report

    return agrees


@pytest.mark.parametrize("mode", ["SAME_UPPER", "SAME_LOWER", "VALID"])
@pytest.mark.parametrize("stride", [1, 2, 3])
@pytest.mark.parametrize("op", ["Conv", "ConvTranspose", "MaxPool", "AveragePool"])
def test_auto_pad_follows_the_size(agrees, op, stride, mode):
    operands = "x, w" if op.startswith("Conv") else "x"
    attributes = f'auto_pad="{mode}", strides=[{stride},{stride}], kernel_shape=[3,4]'
    agrees(make_model(f"y = {op} <{attributes}> ({operands})", w=random(3, 3, 3, 4)))


@pytest.mark.parametrize(
    ("pads", "ceil", "dilation"), list(itertools.product(["1,1,1,1", "0,2,1,0"], [0, 1], [1, 2]))
)
@pytest.mark.parametrize(
    "op",
    ["MaxPool <", "AveragePool <", "AveragePool <count_include_pad=1,"],
    ids=["max", "mean", "all"],
)
def test_pooling_with_any_window(agrees, op, pads, ceil, dilation):
    window = f"kernel_shape=[3,3], strides=[2,3], dilations=[{dilation},1]"
    agrees(make_model(f"y = {op} {window}, pads=[{pads}], ceil_mode={ceil}> (x)"))


@pytest.mark.parametrize("pads", ["0,0,0,0", "0,1,1,0"])
def test_unpooling_to_the_size_that_was_pooled(agrees, pads):
    body = f"""
        p, i = MaxPool <kernel_shape=[2,2], strides=[2,2], pads=[{pads}]> (x)
        s = Shape (x)
        y = MaxUnpool <kernel_shape=[1,1]> (p, i, s)"""
    agrees(make_model(body))


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize(
    "placing", ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]
)
def test_resizing_to_the_size_of_another_value(agrees, mode, placing):
    body = f"""
        small = Conv <strides=[2,2]> (x, w)
        front = Shape <end=2> (small)
        back = Shape <start=2> (x)
        size = Concat <axis=0> (front, back)
        y = Resize <mode="{mode}", coordinate_transformation_mode="{placing}">
            (small, "", "", size)"""
    agrees(make_model(body, w=FILTERS), [(2, 3, 8, 16), (1, 3, 16, 32)])


ONE_OF_A_KIND = {
    "antialias": make_model(
        'y = Resize <mode="linear", antialias=1, axes=[2,3]> (x, "", "", s)', s=[3, 4]
    ),
    "upsample": make_model('y = Upsample <mode="linear", scales=[1.0,1.0,2.0,3.0]> (x)', opset=7),
    "pad_each_axis": make_model("y = Pad (x, p, v)", p=[0, 1, 2, -1, 0, 2, 0, 3], v=np.float32(7)),
    "pad_channels": make_model('y = Pad <mode="reflect"> (x, p, "", a)', p=[1, 2], a=[1]),
    "flip": make_model("y = Slice (x, b, e, a, s)", b=[-1, 1], e=[-99, 99], a=[3, 2], s=[-1, 3]),
    "slice_beyond_smaller_pictures": make_model("y = Slice (x, b, e, a)", b=[-9], e=[9], a=[3]),
    "split": make_model("a, b = Split <axis=3, num_outputs=2> (x) y = Concat <axis=3> (b, a)"),
    "tile": make_model("y = Tile (x, r)", r=[1, 2, 1, 3]),
    "gather": make_model("y = Gather <axis=2> (x, i)", i=[[0, -1], [3, 3]]),
    "gather_pixels": make_model(
        """t = Transpose <perm=[2,3,0,1]> (x)  g = GatherND (t, i)
        y = Transpose <perm=[2,3,0,1]> (g)""",
        i=[[[0, 0], [1, -1], [-2, 3]], [[7, 6], [3, 3], [-1, -1]]],
    ),
    "gather_in_each_sample": make_model(
        """r = ReduceMax <keepdims=0> (x, last)  best = ArgMax <axis=2> (r)
        i = Concat <axis=2> (best, best)  m = Mod (i, three)  y = GatherND <batch_dims=1> (x, m)""",
        last=[3],
        three=3,
    ),
    "old_softmax": make_model("y = Softmax <axis=2> (x)", opset=11),
    "batched_product": make_model("t = Transpose <perm=[0,1,3,2]> (x) y = MatMul (x, t)"),
    "group_norm": make_model(
        "c = Conv (x, w) y = GroupNormalization <num_groups=2> (c, s, s)",
        opset=21,
        w=FILTERS,
        s=random(4),
    ),
    "tanh_gelu": make_model('g = Gelu <approximate="tanh"> (x) y = Mish (g)', opset=20),
    "transposed_to_a_shape": make_model(
        "y = ConvTranspose <strides=[2,2], pads=[0,1,2,0], output_padding=[1,0]> (x, w, b)",
        w=random(3, 2, 3, 3),
        b=random(2),
    ),
    "sizes_as_numbers": make_model(
        """s = Shape <start=2> (x)  n = ReduceProd <keepdims=0> (s)  f = Cast <to=1> (n)
        w = Gather (s, one)  r = Range (zero, w, one)  ramp = Cast <to=1> (r)
        m = Div (x, f)  y = Mul (m, ramp)""",
        zero=0,
        one=1,
    ),
    "scaled_size": make_model(
        """s = Shape (x)  f = Cast <to=1> (s)  m = Mul (f, by)  d = Floor (m)  t = Cast <to=7> (d)
        y = Resize <mode="linear"> (x, "", "", t)""",
        by=np.float32([1, 1, 1.7, 0.6]),
    ),
}


@pytest.mark.parametrize("name", ONE_OF_A_KIND)
def test_operators_that_depend_on_sizes(agrees, name):
    agrees(ONE_OF_A_KIND[name])


def test_an_index_beyond_its_axis_does_not_reach_into_the_next(runner, tmp_path):
    body = """t = Transpose <perm=[2,3,0,1]> (x)  m = ReduceMax <keepdims=0> (x)
        c = Cast <to=7> (m)  i = Mul (c, column)  y = GatherND (t, i)"""
    path, x = saved(make_model(body, column=[[0, 1]]), tmp_path), random(1, 3, 4, 5).clip(-1, 1)
    x[0, :, 0, 4] = 4
    assert (runner(path, x)[0] == 4).all()
    with pytest.raises(RefusedError, match="out of range"):
        runner(path, x + 1)


@pytest.mark.parametrize(
    ("equation", "operands"),
    [
        ("B G I D, B G J D -> B G I J", "x, x"),
        ("nchw,kc->nkhw", "x, m"),
        ("nchw,ndhw->ncd", "x, x"),
        ("nchw,nchw->nh", "x, x"),
        ("...hw,...hv", "x, x"),
        ("nchw,kc,kd->ndw", "x, m, m"),
        ("nchw->wn", "x"),
        ("nchw,cc->nhwc", "x, square"),
    ],
)
def test_einsum(agrees, equation, operands):
    body = f'y = Einsum <equation="{equation}"> ({operands})'
    agrees(make_model(body, m=random(5, 3), square=random(3, 3)))


IN_ONE_DIMENSION = [
    "y = Conv <pads=[2,1], strides=[2], dilations=[2], kernel_shape=[3]> (r, w, b)",
    'y = Conv <auto_pad="SAME_LOWER", strides=[3]> (r, w)',
    "y = ConvTranspose <strides=[2], pads=[1,0], output_padding=[1]> (r, w, b)",
    "y = MaxPool <kernel_shape=[3], strides=[2], pads=[0,1], ceil_mode=1> (r)",
    "y = AveragePool <kernel_shape=[4], strides=[3], pads=[1,2]> (r)",
    """p, i = MaxPool <kernel_shape=[2], strides=[2]> (r)  s = Shape (r)
        y = MaxUnpool <kernel_shape=[1]> (p, i, s)""",
    "y = GlobalAveragePool (r)",
    "y = GlobalMaxPool (r)",
]


@pytest.mark.parametrize("body", IN_ONE_DIMENSION)
def test_windows_in_one_dimension(agrees, body):
    model = make_model(
        f"r = Reshape (x, row) {body}", row=[0, 0, -1], w=random(3, 3, 3), b=random(3)
    )
    assert set(agrees(model)["parameters"]) == {"w", "b"} & set(model.graph.node[-1].input)


def keras_classifier():
    body = """
        ["model/conv/BiasAdd__6"] t = Transpose <perm=[0,3,1,2]> (x)
        ["model/conv/BiasAdd"] c = Conv <auto_pad="SAME_UPPER", strides=[2,2]> (t, kernel)
        ["model/bn/FusedBatchNormV3"] n = BatchNormalization (c, scale, offset, offset, variance)
        ["model/pool/Mean"] p = GlobalAveragePool (n)
        b = Transpose <perm=[0,2,3,1]> (p)
        s = Shape (b)  s32 = Cast <to=6> (s)  first = Slice (s32, zero, one, zero)
        joined = Concat <axis=0> (first, four)  target = Cast <to=7> (joined)
        ["model/flatten/Reshape"] f = Reshape (b, target)
        ["model/dropout/Dropout"] d = Dropout (f)
        ["model/dense/MatMul"] m = MatMul (d, matrix)
        ["model/dense/BiasAdd"] logits = Add (m, shift)
        ["model/dense/Softmax"] y = Softmax (logits)"""
    constants = {"zero": [0], "one": [1], "four": np.int32([4])}
    statistics = {"scale": random(4), "offset": random(1, 4)[0], "variance": random(4) ** 2 + 1}
    weights = {"kernel": FILTERS, "matrix": random(4, 5), "shift": random(5)}
    return make_model(body, "N,H,W,3", 15, **constants, **statistics, **weights)


def test_a_keras_classifier_becomes_layers(agrees):
    report = agrees(keras_classifier(), [(1, 8, 9, 3), (3, 13, 6, 3)])
    assert [node for node in report["nodes"] if node[0] not in ("permute", "resize")] == [
        ["pad2d_to", "model.conv"],
        ["conv2d", "model.conv"],
        ["batch_norm", "model.bn"],
        ["reshape", "model.flatten"],
        ["dropout", "model.dropout"],
        ["matmul", "model.dense"],
        ["bias_add", "model.dense"],
        ["softmax", "model.dense"],
    ]
    # One initializer is both a bias and a running mean, and only the first may train.
    assert report["parameters"] == ["kernel", "scale", "offset", "matrix", "shift"]
    assert report["state"].keys() - report["parameters"] == {"offset_2", "variance"}
    assert report["state"]["matrix"] == [5, 4]


def test_only_weights_and_biases_train(agrees):
    body = "centred = Sub (x, average) m = MatMul (centred, w) y = Add (m, b)"
    model = make_model(body, "N,H,W,3", average=random(3), w=random(3, 5), b=random(5))
    assert agrees(model, [(1, 8, 9, 3), (3, 13, 6, 3)])["parameters"] == ["w", "b"]


def test_every_parameter_gets_a_gradient(runner, tmp_path):
    report = runner.report(saved(keras_classifier(), tmp_path), [random(8, 8, 9, 3)], "train")
    assert report["gradients"].keys() == set(report["parameters"])
    assert all(0 < norm < np.inf for norm in report["gradients"].values())


@pytest.mark.parametrize(
    ("body", "op"),
    [
        ("s = Sigmoid (x) y = Mul (s, x)", "silu"),
        ("s = HardSigmoid <alpha=0.16666667> (x) y = Mul (x, s)", "hardswish"),
        ("d = Div (x, root) e = Erf (d) a = Add (e, one) m = Mul (x, a) y = Mul (m, half)", "gelu"),
        ("d = Div (x, root) e = Erf (d) a = Add (e, one) m = Mul (half, a) y = Mul (x, m)", "gelu"),
    ],
)
def test_activations_are_recognised(agrees, body, op):
    root, one, half = np.float32([2**0.5, 1, 0.5])
    report = agrees(make_model(body, root=root, one=one, half=half))
    assert [node[0] for node in report["nodes"]] == [op]


@pytest.mark.parametrize("batch", [1, 2])
def test_a_fixed_batch_is_freed(runner, batch, tmp_path):
    def model_for(n):
        body = """
            planes = Reshape (x, by_plane)  normal = Softmax (planes)
            rows = Reshape (normal, by_sample)  y = Gemm <transB=1> (rows, w)"""
        shapes = {"by_plane": [3 * n, -1], "by_sample": [n, 48]}
        return make_model(body, f"{n},3,4,4", w=random(5, 48), **shapes)

    x = random(5, 3, 4, 4)
    _, y = runner(saved(model_for(batch), tmp_path), x[:batch], x)
    assert relative_error(y, in_onnx_runtime(model_for(5), x)) < 1e-5


def test_a_fixed_batch_in_indices_is_freed(runner, tmp_path):
    def gathering(*indices):
        body = "m = GlobalMaxPool (x) f = Reshape (m, flat) y = Gather (f, i)"
        return saved(make_model(body, "1,3,4,4", flat=[-1], i=[indices]), tmp_path)

    x = random(5, 3, 4, 4)
    assert (runner(gathering(0, 1, 2), x[:1], x)[1] == x.max((2, 3))).all()
    assert (runner(gathering(2, 1, 0), x[:1], x)[1] == x.max((2, 3))[:, ::-1]).all()


def test_a_larger_fixed_batch_that_would_lose_samples_is_refused(runner, tmp_path):
    body = "m = GlobalMaxPool (x) f = Reshape (m, flat) y = Gather (f, i)"
    model = make_model(body, "2,3,4,4", flat=[-1], i=[[2, 1, 0], [5, 4, 3]])
    with pytest.raises(RefusedError, match="works only on its batch of 2"):
        runner(saved(model, tmp_path), random(2, 3, 4, 4))


@pytest.mark.parametrize("raw", [True, False])
@pytest.mark.parametrize("kind", ["FLOAT", "DOUBLE", "FLOAT16", "BFLOAT16"])
def test_weights_of_each_width_and_field(runner, kind, raw, tmp_path):
    weights = np.round(FILTERS * 16) / 16  # exact in each
    element = getattr(onnx.TensorProto, kind)
    stored = weights.astype(helper.tensor_dtype_to_np_dtype(element))
    model = make_model("v = Cast <to=1> (w) y = Conv (x, v)")
    values = stored.tobytes() if raw else stored.flatten()
    model.graph.initializer.append(helper.make_tensor("w", element, weights.shape, values, raw))
    x = random(*SHAPES[0])
    (y,) = runner(saved(model, tmp_path), x)
    assert relative_error(y, in_onnx_runtime(make_model("y = Conv (x, w)", w=weights), x)) < 1e-5


def test_external_data(runner, tmp_path):
    model, x = make_model("y = Conv (x, w, b)", w=FILTERS, b=random(4)), random(*SHAPES[0])
    expected = in_onnx_runtime(model, x)
    onnx.save(
        model, tmp_path / "m.onnx", save_as_external_data=True, location="m.data", size_threshold=0
    )
    assert (tmp_path / "m.data").stat().st_size >= FILTERS.nbytes
    assert relative_error(runner(tmp_path / "m.onnx", x)[0], expected) < 1e-5


def test_nodes_may_be_out_of_order_or_unused(runner, tmp_path):
    model, x = make_model("y = Neg (r) unused = Det (x) r = Relu (x)"), random(*SHAPES[0])
    assert (runner(saved(model, tmp_path), x)[0] == -x.clip(0)).all()
