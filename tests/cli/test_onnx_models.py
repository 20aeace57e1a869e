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
    assert "it is taken to be segment" in done.stderr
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


def constant(name, values):
    return ("Constant", "", name, {"value": numpy_helper.from_array(np.array(values))})


def exported_result(convoy, path, x, *flags):
    convoy.text("export", path, "-o", path.with_name("again.onnx"), *flags)
    return onnxruntime.InferenceSession(path.with_name("again.onnx")).run(None, {"input": x})[0]


def test_a_softmax_with_channels_last_is_applied_once(convoy, tmp_path):
    nodes = [
        ("Transpose", "x", "t", {"perm": [0, 3, 1, 2]}),
        ("Conv", "t w", "c", {}),
        ("Transpose", "c", "u", {"perm": [0, 2, 3, 1]}),
        ("Softmax", "u", "y", {}),
    ]
    path = write_graph(tmp_path / "n.onnx", nodes, {"w": (3, 3, 1, 1)}, [1, 8, 8, 3], [1, 8, 8, 3])
    x = np.float32(blocks(0, 8, 8)[None] / 25)
    assert convoy.result("info", path)["task"] == "segment"
    result = exported_result(convoy, path, x.transpose(0, 3, 1, 2))
    assert result.transpose(0, 2, 3, 1) == pytest.approx(run(path, x), abs=1e-6)


@pytest.mark.parametrize("shape", [[1, 1], [1, 1, 1, 1]])
def test_one_sigmoid_is_two_classes(convoy, shape, tmp_path):
    nodes = [
        ("Conv", "x w b", "c", {}),
        constant("s", shape),
        ("Reshape", "c s", "r", {}),
        ("Sigmoid", "r", "y", {}),
    ]
    path = write_graph(tmp_path / "n.onnx", nodes, {"w": (1, 3, 6, 6), "b": 1}, [1, 3, 6, 6], shape)
    picture = save(blocks(0, 6, 6), tmp_path / "in.png")
    chance = run(path, (load(picture)[None] / 255).transpose(0, 3, 1, 2)).item()
    assert convoy.result("predict", path, picture)["probabilities"] == pytest.approx(
        [1 - chance, chance], abs=1e-6
    )


def test_a_new_head_loses_the_old_ones_activation_and_count(convoy, tmp_path):
    nodes = [
        ("Conv", "x w b", "c", {}),
        ("Relu", "c", "r", {}),
        ("GlobalAveragePool", "r", "p", {}),
        constant("s", [1, 7]),
        ("Reshape", "p s", "y", {}),
    ]
    path = write_graph(
        tmp_path / "n.onnx", nodes, {"w": (7, 3, 3, 3), "b": 7}, [1, 3, 12, 12], [1, 7]
    )
    convoy.text(
        "train", write_classes(tmp_path / "data", 30), "-o", tmp_path / "m", "--model", path, *QUICK
    )
    nodes = convoy.result("info", tmp_path / "m")["nodes"]
    assert (nodes[-1]["shape"], "relu" in [node["op"] for node in nodes]) == ([3], False)


def test_pictures_come_back_in_the_units_that_went_in(convoy, tmp_path):
    shape = ["n", 3, "h", "w"]
    path = write_graph(tmp_path / "n.onnx", [("Neg", "x", "y", {})], {}, shape, shape)
    picture = save(blocks(0), tmp_path / "in.png")
    flags = (path, picture, "-o", tmp_path / "out.png", "--mean", 0.5, "--deviation", 0.5)
    convoy.text("predict", *flags)
    assert (load(tmp_path / "out.png") == 255 - load(picture)).all()
    convoy.text("predict", *flags, "--output-mean", 0.2, "--output-deviation", 1e-9)
    assert (load(tmp_path / "out.png") == 51).all()


def test_the_data_settles_the_task_and_one_size_is_refused_early(convoy, tmp_path):
    write_blocks(tmp_path / "data/images")
    write_blocks(tmp_path / "data/masks", change=lambda pixels: pixels[..., 0] // 128)
    path, shape, weights = tmp_path / "n.onnx", [1, 3, 16, 16], {"w": (3, 3, 1, 1)}
    train = ("train", tmp_path / "data", "-o", tmp_path / "m", "--model", path, *QUICK)
    write_graph(path, [("Conv", "x w", "y", {})], weights, shape, shape)
    assert convoy.result(*train)["task"] == "segment"
    resizing = helper.make_node("Resize", ["c", "", "", "s"], ["y"])
    model = onnx.load(
        write_graph(path, [("Conv", "x w", "c", {}), constant("s", shape)], weights, shape, shape)
    )
    model.graph.node.append(resizing)
    onnx.save(model, path)
    assert "free height and width" in convoy.refusal(*train)


def test_no_output_replaces_external_data_or_has_the_wrong_name(convoy, data, tmp_path):
    path, weights = write_classifier(tmp_path / "n.onnx"), tmp_path / "n.weights"
    onnx.save(
        onnx.load(path), path, save_as_external_data=True, location=weights.name, size_threshold=0
    )
    before = weights.read_bytes()
    for command in (
        ("export", path),
        ("train", data, "--model", path),
        ("predict", path, data / "t10k-images-idx3-ubyte.gz"),
    ):
        assert convoy.run(*command, "-o", weights).returncode != 0
        assert weights.read_bytes() == before
    assert "convoy export" in convoy.refusal("train", data, "-o", tmp_path / "m.onnx", status=2)
