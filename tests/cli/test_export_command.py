"""`convoy export`: each task's file gives in ONNX Runtime what `convoy predict` does."""

import json

import numpy as np
import onnx
import pytest
from doc_examples import examples
from idx_files import pictures_and_labels
from onnx_files import checked_runner, input_shape_of, metadata_of
from onnx_graphs import make_model, random, saved
from picture_files import blocks, load, save, write_blocks, write_classes
from PIL import Image

ONE_THREAD = ("--device", "cpu", "--threads", 1)
BRIEFLY = ("--steps", 5, "--batch", 4, *ONE_THREAD)


def as_input(pixels):
    return (np.atleast_3d(pixels).transpose(2, 0, 1)[None] / 255).astype(np.float32)


@pytest.fixture
def export(convoy, tmp_path):
    def export(model):
        path = tmp_path / "m.onnx"
        assert convoy.result("export", model, "-o", path) == {"output": str(path)}
        made = [name for node in onnx.load(path).graph.node for name in node.output]
        assert {"normalized", "raw_output", "output"} <= set(made)
        return path

    return export


@pytest.fixture
def train(convoy, tmp_path):
    def train(data, *flags):
        convoy.text("train", data, "-o", tmp_path / "m", *BRIEFLY, *flags)
        return tmp_path / "m"

    return train


def test_a_classifier_gives_probabilities_and_describes_itself(convoy, export, model, data):
    path = export(model)
    pictures, _ = pictures_and_labels(101)
    rows = convoy.rows("predict", model, data / "t10k-images-idx3-ubyte.gz", *ONE_THREAD)
    actual = checked_runner(path)(np.concatenate([as_input(picture) for picture in pictures]))
    assert np.log(actual) == pytest.approx(np.log([row["probabilities"] for row in rows]), abs=1e-4)

    size = list(pictures[0].shape)
    assert input_shape_of(path) == ["batch", 1, *size]
    metadata = metadata_of(path)
    assert json.loads(metadata["classes"]) == ["top", "=middle", "bottom"]
    assert json.loads(metadata["resize.size"]) == size
    assert (metadata["resize.fit"], metadata["resize.filter"]) == ("pad", "bilinear")
    assert metadata["task"] == metadata["convoy.task"] == "classify"


def test_global_pooling_leaves_the_size_free(export, train, tmp_path):
    (tmp_path / "r.toml").write_text(
        'layers = [{type = "conv2d", channels = 3, kernel = 3},'
        ' {type = "global_avg_pool2d"}, {type = "flatten"}]'
    )
    path = export(train(write_classes(tmp_path / "data", 30), "--recipe", tmp_path / "r.toml"))
    assert input_shape_of(path) == ["batch", 1, "height", "width"]
    assert checked_runner(path)(as_input(blocks(0, 17, 45)[..., 0])).sum() == pytest.approx(1)


def test_a_regression_answers_in_the_units_of_its_data(convoy, export, train, tmp_path):
    lines = [f"{save(blocks(i), tmp_path / f'images/{i}.png').name},{50.5 * i}" for i in range(30)]
    (tmp_path / "list.csv").write_text("\n".join(["file,weight", *lines]))
    model = train(tmp_path / "list.csv", "--task", "regress", "--size", 32)
    path = export(model)
    value = convoy.result("predict", model, tmp_path / "images/7.png", *ONE_THREAD)["value"]
    assert checked_runner(path)(as_input(blocks(7))).item() == pytest.approx(value, rel=1e-4)
    assert json.loads(metadata_of(path)["targets"]) == ["weight"]


def test_a_table_is_encoded_as_its_metadata_says(convoy, export, train, tmp_path):
    rows = [(1.5 * i, ["Gent", "Lyon"][i % 2], 100.5 + 7 * i) for i in range(40)]
    table = tmp_path / "houses.csv"
    table.write_text("\n".join(["area,town,price", *(",".join(map(str, row)) for row in rows)]))
    model = train(table)
    path = export(model)
    steps = json.loads(metadata_of(path)["convoy.preprocessing"])
    area, town, _ = (step["attributes"] for step in steps)
    encoded = [
        [(size - area["mean"]) / area["deviation"], *(name == c for c in town["categories"])]
        for size, name, _ in rows
    ]
    values = [row["value"] for row in convoy.rows("predict", model, table, *ONE_THREAD)]
    assert checked_runner(path)(np.float32(encoded))[:, 0] == pytest.approx(values, rel=1e-4)


@pytest.mark.parametrize("task", ["upscale", "denoise", "colorize", "translate", "segment"])
def test_pictures_come_out_finished(convoy, export, train, task, tmp_path):
    data = tmp_path / "data"
    if task == "translate":
        write_blocks(data / "input")
        write_blocks(data / "target", change=lambda pixels: 255 - pixels)
    elif task == "segment":
        write_blocks(data / "images")
        write_blocks(data / "masks", change=lambda pixels: np.uint8(pixels[..., 0] > 128))
    else:
        write_blocks(data)
    model = train(
        data, "--task", task, "--size", 16, *(("--noise", 25) if task == "denoise" else ())
    )
    run = checked_runner(export(model))
    for size in ((32, 48), (64, 16), (21, 35), (8, 13), (3, 1)):
        picture, result = save(blocks(99, *size), tmp_path / "in.png"), tmp_path / "out.png"
        convoy.text("predict", model, picture, "-o", result, *ONE_THREAD)
        actual = run(as_input(load(picture)))[0].transpose(1, 2, 0)
        if task == "segment":
            assert actual.sum(-1) == pytest.approx(1, abs=1e-5)
            chosen = np.take_along_axis(actual, load(result)[..., None], -1)[..., 0]
            assert chosen == pytest.approx(actual.max(-1), abs=1e-4)
        else:
            # The written picture is rounded to 8 bits.
            assert np.abs(actual.clip(0, 1) - load(result) / 255).max() <= 0.5 / 255 + 1e-4


def test_only_the_sides_that_a_network_cannot_take_are_extended(convoy, export, tmp_path):
    """Its strides multiply to 4, but it takes any even side from 4 on."""
    body = """small = MaxPool <kernel_shape=[2,2], strides=[2,2]> (x)
        tiny = AveragePool <kernel_shape=[2,2], strides=[2,2]> (small)
        whole = GlobalAveragePool (tiny)  m = Mul (small, whole)
        y = Resize <mode="linear"> (m, "", twice)"""
    model = saved(make_model(body, twice=np.float32([1, 1, 2, 2])), tmp_path)
    path, example = export(model), {}
    run, (text, *_) = checked_runner(path), examples("onnx-export.md", "python")
    exec(text.partition("(probabilities,)")[0].replace("model.onnx", str(path)), example)
    for size in ((12, 14), (10, 13), (15, 6), (2, 9)):
        picture, result = save(blocks(7, *size), tmp_path / "in.png"), tmp_path / "out.png"
        convoy.text("predict", model, picture, "-o", result, *ONE_THREAD)
        actual = run(example["as_input"](picture))[0].transpose(1, 2, 0)
        assert np.abs(actual - load(result) / 255).max() <= 0.5 / 255 + 1e-4


@pytest.mark.parametrize(
    ("channels", "flags"),
    [
        (3, ("--fit", "pad")),
        (1, ("--fit", "pad", "--filter", "bicubic")),
        (3, ("--fit", "stretch")),
        (3, ("--crop-fraction", 0.875, "--filter", "bicubic")),
    ],
)
def test_the_manuals_example_gives_the_models_answers(
    convoy, channels, flags, tmp_path, monkeypatch, capsys
):
    """Each class sees all the pixels, so one that is out of place shows."""
    body = "f = Flatten (x)  y = Gemm <transB=1> (f, w)"
    weights = random(4, channels * 12 * 17) / 8
    source = saved(make_model(body, f"N,{channels},12,17", w=weights), tmp_path)
    source = source.rename(tmp_path / "source.onnx")
    convoy.text("export", source, "-o", tmp_path / "model.onnx", *flags)
    monkeypatch.chdir(tmp_path)
    for height, width in ((12, 17), (40, 23), (31, 90), (5, 7), (200, 3)):
        pixels = np.dstack([blocks(1, height, width), blocks(2, height, width)[..., 0]])
        Image.fromarray(pixels if width == 90 else pixels[..., :3]).save("photo.jpg", "PNG")
        expected = convoy.result("predict", source, "photo.jpg", *flags, *ONE_THREAD)
        names = {}
        exec(examples("onnx-export.md", "python")[0], names)
        assert names["probabilities"][0] == pytest.approx(expected["probabilities"], abs=2e-3)
        assert capsys.readouterr().out == expected["label"] + "\n"


def test_nothing_on_disk_is_harmed(convoy, model, tmp_path):
    before = model.read_bytes()
    (tmp_path / "link.onnx").symlink_to(model)
    for same in (model, tmp_path / "link.onnx"):
        assert convoy.run("export", model, "-o", same).returncode != 0
    assert model.read_bytes() == before

    earlier, damaged = tmp_path / "m.onnx", tmp_path / "damaged"
    earlier.write_text("an earlier export")
    damaged.write_bytes(before[:-9])
    assert str(damaged) in convoy.refusal("export", damaged, "-o", earlier)
    assert earlier.read_text() == "an earlier export"
    assert "--output" in convoy.refusal("export", model, status=2)
