"""ONNX files wherever a model is taken."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from picture_files import blocks, load, save, write_blocks, write_classes
from safetensors.numpy import load_file

QUICK = ("--steps", 4, "--batch", 8, "--device", "cpu")
MEAN, DEVIATION = np.array([0.4, 0.5, 0.6]), np.array([0.2, 0.3, 0.25])
NORMALIZATION = ("--mean", "0.4,0.5,0.6", "--deviation", "0.2,0.3,0.25")


def write_graph(path, nodes, weights, input_shape, output_shape):
    random = np.random.default_rng(0)
    graph = helper.make_graph(
        [
            helper.make_node(op, inputs.split(), [output], **more)
            for op, inputs, output, more in nodes
        ],
        "graph",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, input_shape)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, output_shape)],
        [
            numpy_helper.from_array(random.normal(0, 0.3, shape).astype(np.float32), name)
            for name, shape in weights.items()
        ],
    )
    opsets = [helper.make_opsetid("", 13)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
    return path


def write_classifier(path, channels_last=False):
    order = [0, 3, 1, 2] if channels_last else [0, 1, 2, 3]
    nodes = [
        ("Transpose", "x", "t", {"perm": order}),
        ("Conv", "t stem.weight stem.bias", "c", {}),
        ("Relu", "c", "r", {}),
        ("MaxPool", "r", "p", {"kernel_shape": [5, 5], "strides": [5, 5]}),
        ("Flatten", "p", "f", {}),
        ("Gemm", "f fc.weight fc.bias", "g", {"transB": 1}),
        ("Softmax", "g", "y", {}),
    ]
    weights = {"stem.weight": (8, 3, 3, 3), "stem.bias": 8, "fc.weight": (4, 32), "fc.bias": 4}
    return write_graph(
        path, nodes, weights, [1, 12, 12, 3] if channels_last else [1, 3, 12, 12], [1, 4]
    )


def run(path, x):
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    return session.run(None, {"x": x.astype(np.float32)})[0]


@pytest.mark.parametrize("channels_last", [False, True])
def test_a_foreign_classifier_predicts_as_onnx_runtime_does(
    convoy, channels_last, device, tmp_path
):
    path = write_classifier(tmp_path / "net", channels_last)
    pictures = [save(blocks(i, 12, 12), tmp_path / f"{i}.png") for i in range(3)]
    (tmp_path / "names").write_text("ant\nbee\ncat\ndog\n")
    flags = (*NORMALIZATION, "--classes", tmp_path / "names", "--device", device)
    for picture, row in zip(pictures, convoy.rows("predict", path, *pictures, *flags), strict=True):
        x = (load(picture)[None] / 255 - MEAN) / DEVIATION
        (expected,) = run(path, x if channels_last else x.transpose(0, 3, 1, 2))
        assert row["probabilities"] == pytest.approx(expected, abs=1e-5)
        assert row["label"] == ["ant", "bee", "cat", "dog"][expected.argmax()]
    assert "give --mean and --deviation" in convoy.run("predict", path, pictures[0]).stderr


def test_a_foreign_network_of_pictures_takes_any_size(convoy, tmp_path):
    nodes = [("Conv", "x w", "y", {"pads": [1] * 4})]
    path = write_graph(
        tmp_path / "n.onnx", nodes, {"w": (5, 3, 3, 3)}, ["n", 3, "h", "w"], ["n", 5, "h", "w"]
    )
    picture = save(blocks(0, 21, 30), tmp_path / "in.png")
    done = convoy.run("predict", path, picture, "-o", tmp_path / "out.png", *NORMALIZATION)
    assert "task is taken to be segment" in done.stderr
    x = ((load(picture)[None] / 255 - MEAN) / DEVIATION).transpose(0, 3, 1, 2)
    assert (load(tmp_path / "out.png") == run(path, x)[0].argmax(0)).all()

    write_blocks(tmp_path / "data/images")
    write_blocks(tmp_path / "data/masks", change=lambda pixels: pixels[..., 0] // 128 * 255)
    result = convoy.result(
        "train", tmp_path / "data", "-o", tmp_path / "m", "--model", path, *QUICK
    )
    assert [each["name"] for each in result["classes"]] == ["0", "255"]


def test_a_foreign_classifier_is_fine_tuned(convoy, device, tmp_path):
    path = write_classifier(tmp_path / "net.onnx")
    data = write_classes(tmp_path / "data", 90)
    flags = ("--model", path, "--freeze", "stem", "--lr", 0.03, "--device", device, *NORMALIZATION)
    assert convoy.result("train", data, "-o", tmp_path / "m", *flags)["accuracy"] == 1
    before = {each.name: numpy_helper.to_array(each) for each in onnx.load(path).graph.initializer}
    after = load_file(tmp_path / "m")
    assert (after["stem.weight"] == before["stem.weight"]).all()
    assert after["fc.weight"].shape == (3, 32)


def test_an_exported_model_is_the_model_again(convoy, model, data, tmp_path):
    path = tmp_path / "m.onnx"
    convoy.text("export", model, "-o", path)
    original, exported = (convoy.result("eval", each, data) for each in (model, path))
    assert exported == original | {"loss": pytest.approx(original["loss"], abs=1e-5)}
    assert convoy.text("info", path, "--recipe") == convoy.text("info", model, "--recipe")
    for name, start in (("a", model), ("b", path)):
        convoy.text(
            "train", data, "-o", tmp_path / name, "--model", start, "--optimizer", "sgd", *QUICK
        )
    first, second = load_file(tmp_path / "a"), load_file(tmp_path / "b")
    for name, tensor in first.items():
        assert second[name] == pytest.approx(tensor, abs=1e-5)


def test_what_is_no_picture_model_is_refused(convoy, tmp_path):
    path = write_graph(tmp_path / "n.onnx", [("Relu", "x", "y", {})], {}, [1, 7], [1, 7])
    assert "its input has 2 axes" in convoy.refusal("info", path)
    nodes = [("Sin", "x", "s", {"name": "wave"}), ("Det", "s", "y", {"name": "volume"})]
    message = convoy.run("info", write_graph(path, nodes, {}, [1, 3, 4, 4], [1, 3])).stderr
    assert all(word in message for word in ("n.onnx", "Det", "volume"))
    path.write_bytes(write_classifier(path).read_bytes()[:900])
    assert "n.onnx" in convoy.refusal("info", path)
