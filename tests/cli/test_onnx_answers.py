"""A foreign ONNX file's answers are those that it computes for each picture alone."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto
from onnx_graphs import in_onnx_runtime, make_model, random, saved
from picture_files import blocks, load, save, write_classes

QUICK = ("--steps", 4, "--batch", 4, "--device", "cpu")
CONSTANTS = {
    "filters": random(8, 3, 3, 3),
    "wa": random(4, 8),
    "wb": random(5, 8)[:4],
    "single": random(1, 8),
    "ka": random(4, 8, 1, 1),
    "kb": random(5, 8, 1, 1)[:4],
    "k1": random(1, 8, 1, 1),
    "back": random(8, 8, 1, 1),
    "token": random(1, 8, 1, 12),
    "ones": np.ones(8, np.float32),
    "tiny": np.float32(1e-7),
    "tenth": np.float32(0.1),
    "half": np.float32(0.5),
    "unit": np.float32(1),
    "first": [0],
    "second": [1],
    "fourth": [3],
}
MAPS = "xs = Sub (x, half)  cv = Conv <pads=[1,1,1,1]> (xs, filters)  maps = Tanh (cv)"
POOLED = "pooled = GlobalAveragePool (maps)  f = Flatten (pooled)"
# Each gives two sets of logits, a and b, and a single one, z.
ROWS = f"""{MAPS} {POOLED}
    a = Gemm <transB=1> (f, wa)  b = Gemm <transB=1> (f, wb)  z = Gemm <transB=1> (f, single)"""
PIXELS = f"{MAPS} a = Conv (maps, ka)  b = Conv (maps, kb)  z = Conv (maps, k1)"
BOTH = "p = Softmax <axis=1> (a)  q = Softmax <axis=1> (b)"

LOGITS = {
    "plain": "y = Identity (a)",
    "temperature": "y = Div (a, half)",
    "sum": "y = Add (a, b)",
    "some": "y = Slice (a, first, fourth, second)",
    "log_softmax": "y = LogSoftmax <axis=1> (a)",
    "log_of_mean": f"{BOTH} m = Mean (p, q)  y = Log (m)",
}
DISTRIBUTIONS = {
    "mean": f"{BOTH} y = Mean (p, q)",
    "weighted": f"{BOTH} u = Mul (p, half)  v = Mul (q, half)  y = Add (u, v)",
    "stacked": f"""{BOTH} u = Unsqueeze (p, first)  v = Unsqueeze (q, first)
        s = Concat <axis=0> (u, v)  y = ReduceMean <keepdims=0> (s, first)""",
    "clipped": f"{BOTH} y = Clip (p, tiny, unit)",
    "exp": "l = LogSoftmax <axis=1> (a)  y = Exp (l)",
    "written_out": "e = Exp (a)  s = ReduceSum (e, second)  y = Div (e, s)",
    "pair": "p = Sigmoid (z)  q = Sub (unit, p)  y = Concat <axis=1> (q, p)",
    "twice": f"{BOTH} y = Softmax <axis=1> (p)",
}
NUMBERS = {
    "tanh": "y = Tanh (a)",
    "relu": "y = Relu (a)",
    "unit_length": "n = ReduceL2 (a, second)  y = Div (a, n)",
    "percent": f"{BOTH} y = Div (p, tenth)",
    "sum_of_softmaxes": f"{BOTH} y = Add (p, q)",
    "floor": f"{BOTH} y = Clip (p, tenth)",
    "two_heads": f"{BOTH} y = Concat <axis=1> (p, q)",
    "features": "y = Identity (f)",
}
ONE_LOGIT = {
    "constant": "s = Add (z, half)  y = Sigmoid (s)",
    "branch": "o = ReduceMean (a, second)  s = Add (z, o)  y = Sigmoid (s)",
    "negated": "s = Sub (tenth, z)  y = Sigmoid (s)",
}


def model_of(body, shape="N,3,12,12"):
    return make_model(body, shape, **CONSTANTS)


def softmax(logits):
    return np.exp(logits) / np.exp(logits).sum(1, keepdims=True)


@pytest.fixture
def pictures(tmp_path):
    return [save(blocks(i, 12, 12), tmp_path / f"{i}.png") for i in range(3)]


def floats_of(picture):
    return np.float32(load(picture)[None] / 255).transpose(0, 3, 1, 2)


def alone(model, pictures):
    return np.concatenate([in_onnx_runtime(model, floats_of(each)) for each in pictures])


@pytest.fixture
def predicted(convoy, device, pictures, tmp_path):
    def predicted(model, key, *flags):
        path = saved(model, tmp_path) if isinstance(model, onnx.ModelProto) else model
        rows = convoy.rows("predict", path, *pictures, "--device", device, *flags)
        return np.array([row[key] for row in rows])

    return predicted


@pytest.fixture
def painted(convoy, device, tmp_path):
    def painted(model, pictures, *flags):
        flags = ("-o", tmp_path / "out", "--device", device, *flags)
        rows = convoy.rows("predict", saved(model, tmp_path), *pictures, *flags)
        return np.array([load(row["output"]) for row in rows])

    return painted


def assert_masks(masks, scores):
    ranked = np.sort(scores, 1)
    is_clear = ranked[:, -1] - ranked[:, -2] > 1e-4
    assert len(np.unique(masks)) > 1
    assert (masks == scores.argmax(1))[is_clear].all()


@pytest.mark.parametrize("name", LOGITS)
def test_logits_get_one_softmax(predicted, pictures, name):
    model = model_of(f"{ROWS} {LOGITS[name]}")
    expected = softmax(alone(model, pictures))
    assert predicted(model, "probabilities") == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("last", "flags"), [("Sigmoid", ()), ("HardSigmoid", ("--task", "tag"))])
def test_several_sigmoids_are_tags(predicted, pictures, last, flags):
    model = model_of(f"{ROWS} y = {last} (a)")
    expected = alone(model, pictures)
    assert predicted(model, "probabilities", *flags) == pytest.approx(expected, abs=1e-6)
    assert predicted(model, "labels", *flags, "--threshold", 0).shape == expected.shape


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_probabilities_get_none(predicted, painted, pictures, name):
    model = model_of(f"{ROWS} {DISTRIBUTIONS[name]}")
    assert predicted(model, "probabilities") == pytest.approx(alone(model, pictures), abs=1e-5)
    model = model_of(f"{PIXELS} {DISTRIBUTIONS[name]}")
    assert_masks(painted(model, pictures), alone(model, pictures))


@pytest.mark.parametrize("name", NUMBERS)
def test_other_numbers_are_given_as_they_are(predicted, pictures, name):
    model = model_of(f"{ROWS} {NUMBERS[name]}")
    assert predicted(model, "value") == pytest.approx(alone(model, pictures), abs=1e-5)


@pytest.mark.parametrize("ending", ["y = Sigmoid (a)", "y = Tanh (a)", "y = Softmax <axis=3> (a)"])
def test_other_maps_are_masks_only_on_request(convoy, painted, pictures, ending, tmp_path):
    model = model_of(f"{PIXELS} {ending}")
    done = convoy.run("predict", saved(model, tmp_path), *pictures, "-o", tmp_path / "out")
    assert done.returncode == 1
    assert "--task segment" in done.stderr.splitlines()[-1]
    assert_masks(painted(model, pictures, "--task", "segment"), alone(model, pictures))


@pytest.mark.parametrize("name", ONE_LOGIT)
def test_one_logit_keeps_all_its_terms(predicted, painted, pictures, name):
    def two_classes(model):
        return np.concatenate([1 - alone(model, pictures), alone(model, pictures)], 1)

    model = model_of(f"{ROWS} {ONE_LOGIT[name]}")
    assert predicted(model, "probabilities") == pytest.approx(two_classes(model), abs=1e-5)
    model = model_of(f"{PIXELS} {ONE_LOGIT[name]}")
    assert_masks(painted(model, pictures), two_classes(model))


def test_a_probability_that_is_called_a_class_is_not_squashed_again(predicted, pictures):
    model = model_of(f"{ROWS} p = Sigmoid (z)  y = Clip (p, tenth, unit)")
    found = predicted(model, "probabilities", "--task", "classify")
    assert found[:, 1:] == pytest.approx(alone(model, pictures), abs=1e-5)


def test_names_settle_what_operators_leave_open(convoy, tmp_path):
    def task_of(body, output="y"):
        model = model_of(body)
        model.graph.output[0].name = model.graph.node[-1].output[0] = output
        return convoy.result("info", saved(model, tmp_path))["task"]

    assert task_of(f"{ROWS} y = Relu (a)", "logits") == "classify"
    for name in ("embedding", "image_embeds", "landmarks"):
        assert task_of(f"{ROWS} y = Identity (a)", name) == "regress"
    rectified = "c = Conv (maps, ka)  r = Relu (c)  g = GlobalAveragePool (r)  y = Flatten (g)"
    assert task_of(f'{MAPS} ["/classifier/classifier.1/Conv"] {rectified}') == "classify"
    assert task_of(f'{MAPS} ["/features/features.9/Conv"] {rectified}') == "regress"


@pytest.mark.parametrize(
    "ending", [DISTRIBUTIONS["written_out"], NUMBERS["unit_length"], ONE_LOGIT["constant"]]
)
def test_a_new_head_loses_the_old_ending(convoy, ending, tmp_path):
    path, data = saved(model_of(f"{ROWS} {ending}"), tmp_path), write_classes(tmp_path / "data", 30)
    convoy.text("train", data, "-o", tmp_path / "m", "--model", path, *QUICK)
    last = convoy.result("info", tmp_path / "m")["nodes"][-1]
    assert (last["op"], last["shape"]) == ("matmul", [3])


MIXING = {
    "mean_of_all": "m = ReduceMean (old)  maps = Sub (old, m)",
    "softmax_over_the_batch": "s = Softmax <axis=0> (old)  maps = Mul (old, s)",
    "first_sample": "s = Gather (old, first)  maps = Add (old, s)",
    "size": "n = Size (old)  d = Cast <to=1> (n)  r = Sqrt (d)  maps = Div (old, r)",
    "own_filter": "g = Conv (old, old)  s = Sqrt (g)  maps = Div (old, s)",
    "class_token": "maps = Concat <axis=2> (token, old)",
    "squeezed": "s = Squeeze (old, first)  t = Softmax <axis=0> (s)  maps = Unsqueeze (t, first)",
}


def mixing_model(name, batch, more=""):
    body = f"""{MAPS.replace("maps =", "old =")} {MIXING[name]} {more}
        pooled = GlobalMaxPool (maps)  f = Flatten (pooled)  y = Gemm <transB=1> (f, wa)"""
    return model_of(body, f"{batch},3,12,12")


@pytest.mark.parametrize("name", MIXING)
def test_pictures_stay_apart_in_a_graph_for_one(predicted, pictures, name):
    model = mixing_model(name, 1)
    expected = softmax(alone(model, pictures))
    assert predicted(model, "probabilities") == pytest.approx(expected, abs=1e-5)


def test_mixing_in_another_batch_is_undone_or_refused(convoy, predicted, pictures, tmp_path):
    model = mixing_model("mean_of_all", "N")
    expected = softmax(alone(model, pictures))
    assert predicted(model, "probabilities") == pytest.approx(expected, abs=1e-5)
    path = saved(mixing_model("mean_of_all", 2), tmp_path)
    assert "batch of 2 could mix" in convoy.refusal("info", path)


def test_a_graph_for_one_is_tuned_and_exported(convoy, predicted, pictures, tmp_path):
    path, data = saved(mixing_model("mean_of_all", 1), tmp_path), write_classes(tmp_path / "d", 30)
    convoy.text("train", data, "-o", tmp_path / "m", "--model", path, *QUICK)
    convoy.text("export", tmp_path / "m", "-o", tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    assert session.get_inputs()[0].shape[0] == 1
    expected = np.concatenate([session.run(None, {"input": floats_of(x)})[0] for x in pictures])
    for each in ("m", "m.onnx"):
        assert predicted(tmp_path / each, "probabilities") == pytest.approx(expected, abs=1e-5)


def test_samples_that_stay_apart_share_a_batch(convoy, tmp_path):
    """Attention in PyTorch puts the samples behind the tokens, and merges them with its heads."""
    body = f"""{MAPS} g = Reshape (maps, grid)  t = Transpose <perm=[2,0,1]> (g)
        h = Reshape (t, heads)  q = Transpose <perm=[1,0,2]> (h)  k = Transpose <perm=[1,2,0]> (h)
        s = MatMul (q, k)  p = Softmax (s)  o = MatMul (p, q)  m = ReduceMean (o, second)
        f = Reshape (m, rows)  y = Gemm <transB=1> (f, wa)"""
    shapes = {"grid": [0, 8, 144], "heads": [144, -1, 4], "rows": [-1, 8]}
    path = saved(make_model(body, "N,3,12,12", **CONSTANTS, **shapes), tmp_path)
    convoy.text("export", path, "-o", tmp_path / "again.onnx")
    assert onnxruntime.InferenceSession(tmp_path / "again.onnx").get_inputs()[0].shape[0] == "batch"


LOOKS = {
    "pooling": "g = GlobalAveragePool (small)  m = Sub (small, g)",
    "instance_norm": "m = InstanceNormalization (small, ones, ones)",
    "nowhere_far": "m = Conv (small, back)",
}


@pytest.mark.parametrize("name", LOOKS)
def test_a_picture_that_the_network_takes_is_not_padded(painted, name, tmp_path):
    body = f"""{MAPS} small = MaxPool <kernel_shape=[3,3], strides=[4,4], pads=[1,1,1,1]> (maps)
        {LOOKS[name]} a = Conv (m, ka)
        front = Shape <end=2> (a)  rest = Shape <start=2> (x)  size = Concat <axis=0> (front, rest)
        r = Softmax <axis=1> (a)  y = Resize <mode="linear"> (r, "", "", size)"""
    model, pictures = model_of(body, "N,3,H,W"), [save(blocks(0, 21, 30), tmp_path / "in.png")]
    assert_masks(painted(model, pictures), alone(model, pictures))


def test_a_standardized_weight_uses_its_own_statistics(predicted, pictures):
    body = f"""w = Reshape (filters, flat)
        s, m, v = BatchNormalization <training_mode=1> (w, gains, zeros, means, ones)
        even = Reshape (s, square)  {ROWS.replace("filters", "even")}  y = Identity (a)"""
    shapes = {"flat": [1, 8, -1], "square": [8, 3, 3, 3]}
    vectors = {"gains": np.full(8, 0.2, np.float32), "zeros": np.zeros(8, np.float32)}
    model = make_model(body, "N,3,12,12", **CONSTANTS, **shapes, **vectors, means=random(8))
    expected = softmax(alone(model, pictures))
    assert predicted(model, "probabilities") == pytest.approx(expected, abs=1e-5)


def test_bytes_are_computed_as_bytes(predicted, pictures):
    body = "d = Add (x, x)  c = Cast <to=1> (d)  m = ReduceMean (c, axes)  y = Flatten (m)"
    model = make_model(body, "N,3,12,12", axes=[2, 3])
    model.graph.input[0].type.tensor_type.elem_type = TensorProto.UINT8
    expected = np.array([(load(each) * 2 % 256).mean((0, 1)) for each in pictures])
    assert predicted(model, "value") == pytest.approx(expected, rel=1e-5)


def test_a_network_refuses_integers_that_it_cannot_hold(convoy, pictures, tmp_path):
    body = f"{ROWS} i = Cast <to=7> (a)  j = Add (i, large)  k = Mul (j, j)  y = Cast <to=1> (k)"
    for large, status in ((3**10, 0), (3**20, 1)):
        path = saved(make_model(body, "N,3,12,12", large=large, **CONSTANTS), tmp_path)
        assert convoy.run("predict", path, *pictures).returncode == status


def test_a_batch_norm_in_training_mode_can_be_trained(convoy, tmp_path):
    norm = "maps, m, v = BatchNormalization <training_mode=1> (cv, ones, ones, ones, ones)"
    path = saved(model_of(f"{ROWS.replace('maps = Tanh (cv)', norm)} y = Identity (a)"), tmp_path)
    data = write_classes(tmp_path / "data", 30)
    convoy.text("train", data, "-o", tmp_path / "m", "--model", path, *QUICK)
    assert "batch_norm" in [node["op"] for node in convoy.result("info", tmp_path / "m")["nodes"]]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (f"{ROWS} y = ArgMax <axis=1> (a)", "is integers"),
        (f"{PIXELS} i = ArgMax <axis=1> (a)  y = Cast <to=1> (i)", "without its last ArgMax"),
        (
            f"{MAPS} y, m, v = BatchNormalization <training_mode=1> (maps, ones, ones, ones, ones)",
            "export the network in evaluation mode",
        ),
    ],
)
def test_what_has_no_right_answer_is_refused(convoy, body, message, tmp_path):
    assert message in convoy.refusal("info", saved(model_of(body), tmp_path))
