"""convoy.train and convoy.load."""

import sys
from concurrent.futures import ThreadPoolExecutor

import convoy
import numpy as np
import onnx
import onnxruntime
import pytest
from doc_examples import ROOT, examples
from idx_files import pictures_and_labels
from numpy.testing import assert_allclose, assert_array_equal
from picture_files import blocks, load, save, write_blocks, write_classes
from PIL import Image
from programs import run
from tiff_files import save_tiff

COLOURS = [blocks(seed, 16, 16) for seed in range(24)]


@pytest.fixture(scope="module")
def colour_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("colour") / "m"
    labels = np.arange(24) % 3
    convoy.train((np.stack(COLOURS), labels), path, steps=5, batch=8, device="cpu", quiet=True)
    return path


def test_the_manuals_examples_run(tmp_path):
    write_classes(tmp_path / "flowers", 90)
    save(blocks(0), tmp_path / "new.png")
    run(sys.executable, "-c", "\n".join(examples("python.md", "python")), cwd=tmp_path)


def test_the_stubs_are_those_of_the_module(tmp_path):
    run(sys.executable, "-m", "nanobind.stubgen", "-r", "-P", "-m", "convoy._core", "-O", tmp_path)
    kept = ROOT / "bindings/python/convoy/_core"
    fresh = {path.name: path.read_text() for path in (tmp_path / "_core").iterdir()}
    assert fresh == {path.name: path.read_text() for path in kept.iterdir()}, "run make stubs"


def test_training_gives_the_commands_bytes_and_scores(command, data, tmp_path):
    flags = ("--steps", 9, "--batch", 10, "--size", "8x10", "--device", "cpu")
    expected = command.result("train", data, "-o", tmp_path / "theirs", *flags)
    model = convoy.train(data, tmp_path / "ours", steps=9, batch=10, size=(8, 10), device="cpu")
    assert (tmp_path / "ours").read_bytes() == (tmp_path / "theirs").read_bytes()
    assert model.scores["loss"] == expected["loss"]
    assert (model.task, model.input_shape) == ("classify", (1, 8, 10))


def test_arrays_train_as_their_file_does(tmp_path):
    (x, y), (val_x, val_y) = pictures_and_labels(60), pictures_and_labels(21)
    np.savez(tmp_path / "a.npz", x_train=x, y_train=y, x_val=val_x, y_val=val_y)
    settings = {"steps": 5, "batch": 10, "augment": {"shift": 1}, "device": "cpu"}
    convoy.train(tmp_path / "a.npz", tmp_path / "file", **settings)
    model = convoy.train((x, y), tmp_path / "arrays", val=(val_x, val_y), **settings)
    assert (tmp_path / "arrays").read_bytes() == (tmp_path / "file").read_bytes()
    assert model.scores["samples"] == 21


def test_rows_train_a_regression_with_layers_of_ones_own(device, tmp_path):
    rows = np.random.default_rng(0).normal(50, 10, (200, 3))
    prices = rows @ [1, -2, 3]
    layers = [{"type": "linear"}]
    model = convoy.train(
        (rows, prices), tmp_path / "m", layers=layers, lr=0.05, weight_decay=0, device=device
    )
    assert_allclose([one.values[0] for one in model.predict(rows[:5])], prices[:5], atol=1)


def test_every_form_of_a_picture_gives_the_commands_answer(command, colour_model, device, tmp_path):
    picture = blocks(99, 20, 30)
    path = save(picture, tmp_path / "a.png")
    expected = command.result("predict", colour_model, path, "--device", "cpu")
    model = convoy.load(colour_model.read_bytes(), device=device)
    opaque = np.dstack([picture, np.full(picture.shape[:2], 255, np.uint8)])
    answers = [
        model.predict(path),
        model.predict(picture),
        model.predict(picture.transpose(2, 0, 1)),
        model.predict(opaque[..., [2, 1, 0, 3]], order="bgr"),
        model.predict(Image.open(path)),
        model.predict(Image.open(path), order="bgr"),
        model.predict(picture.astype(np.float32)),
        model.predict(picture.astype(np.int64)),
        *model.predict([picture.transpose(2, 0, 1)]),
        *model.predict([str(path), picture]),
        *model.predict(tmp_path),
        *model.predict(picture[None]),
        *model.predict(picture[None, ..., ::-1], order="bgr"),
    ]
    assert len(answers) == 14
    for answer in answers:
        assert answer.label == expected["label"]
        assert_allclose(answer.probabilities, expected["probabilities"], atol=1e-5)
    assert_allclose(
        model.predict(picture / 255).probabilities, expected["probabilities"], atol=0.01
    )


def test_a_lone_picture_of_a_wide_type_has_the_models_depth(tmp_path):
    levels = np.linspace(20, 3000, 40).round()
    pictures = (levels[:, None, None] + np.eye(8) * 9).astype(np.int32)
    model = convoy.train((pictures, levels + 0.5), tmp_path / "m", steps=2, quiet=True)
    assert_allclose(model.predict(pictures[0]).values, model.predict(pictures)[0].values, 1e-4)


def test_labels_are_one_class_however_their_accents_are_stored(tmp_path):
    labels = ["caf\u00e9", "cafe\u0301", "tea"] * 8
    model = convoy.train((np.stack(COLOURS), labels), tmp_path / "m", steps=1, quiet=True)
    assert model.names == ["caf\u00e9", "tea"]


def test_a_foreign_file_is_replaced_only_by_force(data, tmp_path):
    path = tmp_path / "notes"
    path.write_text("Mine.")
    with pytest.raises(convoy.UsageError, match="remove it first"):
        convoy.save_network(path, convoy.nn.Linear(2), np.zeros((1, 3), np.float32))
    with pytest.raises(convoy.UsageError, match="force"):
        convoy.train(data, path, steps=1, quiet=True)
    assert path.read_text() == "Mine."
    assert convoy.train(data, path, steps=1, quiet=True, force=True).task == "classify"


def test_a_pillow_image_is_read_as_its_file_is(colour_model, tmp_path):
    exif = Image.Exif()
    exif[0x112] = 3
    model = convoy.load(colour_model)
    for path in (
        save(COLOURS[0], tmp_path / "a.png", exif=exif),
        save(COLOURS[0][..., 0] * np.uint16(200), tmp_path / "a.pgm"),
    ):
        assert_array_equal(
            model.predict(Image.open(path)).probabilities, model.predict(path).probabilities
        )


def test_a_picture_comes_back_as_the_command_writes_it(command, tmp_path):
    photos = write_blocks(tmp_path / "photos")
    model = convoy.train(photos, tmp_path / "m", task="upscale", steps=3, batch=4, device="cpu")
    picture = np.dstack([blocks(5, 9, 14), blocks(6, 9, 14)[..., 0]])
    path = save(picture, tmp_path / "a.png")
    command.text("predict", tmp_path / "m", path, "-o", tmp_path / "b.png", "--device", "cpu")
    expected = load(tmp_path / "b.png")
    assert expected.shape == (18, 28, 4)
    assert_array_equal(model.predict(picture).picture, expected)
    assert_array_equal(
        model.predict(picture[..., [2, 1, 0, 3]], order="bgr").picture, expected[..., [2, 1, 0, 3]]
    )


@pytest.mark.parametrize("task", ["classify", "regress", "upscale", "colorize", "segment"])
def test_run_computes_what_the_exported_file_does(task, command, device, tmp_path):
    pictures = np.stack(COLOURS)
    targets = {
        "classify": np.arange(24) % 3,
        "regress": pictures.mean((1, 2))[:, :2],
        "segment": (pictures[..., 0] > 128).astype(np.uint8),
    }
    data = (pictures, targets[task]) if task in targets else pictures
    model = convoy.train(data, tmp_path / "m", task=task, steps=3, batch=4, device=device)
    command.text("export", tmp_path / "m", "-o", tmp_path / "m.onnx")
    x = (pictures[:3].transpose(0, 3, 1, 2) / 255).astype(np.float32)
    (expected,) = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, {"input": x})
    for loaded in (model, convoy.load((tmp_path / "m.onnx").read_bytes(), device=device)):
        (y,) = loaded.run(x)
        assert_allclose(y, expected, atol=1e-4, rtol=1e-4)


def test_overrides_say_what_an_onnx_file_does_not():
    text = """<ir_version: 9, opset_import: ["" : 19]>
        g (float[N, 3, 4, 4] x) => (float[N, 3] y) {
            means = GlobalAveragePool(x)
            y = Flatten(means)
        }"""
    file = onnx.parser.parse_model(text).SerializeToString()
    with pytest.warns(UserWarning, match="no normalization"):
        plain = convoy.load(file)
    white = np.ones((1, 3, 4, 4), np.float32)
    assert_allclose(plain.run(white)[0], [[1, 1, 1]])
    told = convoy.load(file, classes=["red", "green", "blue"], mean=[0.9, 0.1, 0.5], deviation=[1])
    assert told.predict(white[0].transpose(1, 2, 0)).label == "green"


def test_threads_share_a_model(colour_model, device):
    model = convoy.load(colour_model, device=device)
    alone = [model.predict(picture).probabilities for picture in COLOURS]
    with ThreadPoolExecutor(4) as pool:
        together = [answer.probabilities for answer in pool.map(model.predict, COLOURS * 4)]
    assert_array_equal(together, alone * 4)


def test_a_cancelled_run_resumes_to_the_same_bytes(data, tmp_path):
    settings = {"steps": 30, "batch": 20, "device": "cpu"}
    convoy.train(data, tmp_path / "whole", **settings)
    with pytest.raises(convoy.Cancelled, match="after step 1 of 30"):
        convoy.train(data, tmp_path / "m", callback=lambda progress: False, **settings)
    assert not (tmp_path / "m").exists()
    convoy.train(data, tmp_path / "m", resume=True, **settings)
    assert (tmp_path / "m").read_bytes() == (tmp_path / "whole").read_bytes()


@pytest.mark.parametrize(
    ("call", "kind", "text"),
    [
        (lambda data, out: convoy.train(data, out, epoch=3), ValueError, "did you mean 'epochs'"),
        (lambda data, out: convoy.train(data, out, lr=object()), TypeError, "a setting cannot be"),
        (lambda data, out: convoy.train((np.ones((4, 2)), [1, 2]), out), convoy.Error, "2 targets"),
        (
            lambda data, out: convoy.train((np.ones((2, 2)), np.array(["a", None])), out),
            convoy.Error,
            "missing",
        ),
        (lambda data, out: convoy.load(out), OSError, "No such file"),
        (lambda data, out: convoy.load(f"{out}\udcff"), OSError, "No such file"),
        (lambda data, out: convoy.load(b"not a model"), convoy.Error, "the model in memory"),
    ],
)
def test_bad_input_raises(call, kind, text, data, tmp_path):
    with pytest.raises(kind, match=text):
        call(data, tmp_path / "m")


def test_bad_pictures_raise(colour_model):
    model = convoy.load(colour_model)
    for picture in (
        COLOURS[0] + 0.5,
        np.stack(COLOURS) + 0.5,
        np.ones(4),
        np.ones((0, 4, 3)),
        np.full((4, 4), np.nan),
    ):
        with pytest.raises(convoy.Error):
            model.predict(picture)
    with pytest.raises(convoy.ShapeError, match="from 0 to 1"):
        model.run(np.stack(COLOURS))
    with pytest.raises(convoy.ShapeError, match=r"takes floats \[N, 3, 16, 16\]"):
        model.run(np.ones((1, 3, 8, 8)))
    assert model.predict([]) == []


HAS = np.random.default_rng(0).random((60, 3)) < 0.4
NAMED = [np.array(["cat", "dog", "palm tree"])[has].tolist() for has in HAS]


@pytest.mark.parametrize(
    ("targets", "settings"),
    [
        (NAMED, {}),
        ([set(names) for names in NAMED], {}),
        ([", ".join(names) for names in NAMED], {"task": "tag"}),
        ([has.nonzero()[0].tolist() for has in HAS], {"classes": ["cat", "dog", "palm tree"]}),
        (HAS, {"classes": ["cat", "dog", "palm tree"]}),
    ],
)
def test_tags_are_given_in_any_usual_form(targets, settings, tmp_path):
    inputs = HAS + np.random.default_rng(1).random(HAS.shape) / 10
    options = {"steps": 200, "device": "cpu", "quiet": True, **settings}
    model = convoy.train((inputs, targets), tmp_path / "m", **options)
    assert [sorted(one.labels) for one in model.predict(inputs)] == NAMED


def test_one_column_of_0_and_1_is_one_tag(tmp_path):
    data = (np.random.default_rng(1).random(HAS.shape), HAS[:, :1])
    model = convoy.train(data, tmp_path / "m", task="tag", steps=2, device="cpu")
    assert len(model.thresholds) == 1


@pytest.mark.parametrize("count", [2, 4, 6, 40])
def test_an_array_of_bands_is_one_picture(count, tmp_path):
    pictures = np.random.default_rng(0).integers(0, 4000, (8, 12, 16, count), np.uint16)
    for i, picture in enumerate(pictures):
        save_tiff(picture, tmp_path / f"data/{i % 2}/{i}.tif")
    model = convoy.train(tmp_path / "data", tmp_path / "m", steps=2, device="cpu", quiet=True)
    expected = model.predict(tmp_path / "data/0/0.tif").probabilities
    for array in (pictures[0], pictures[0].transpose(2, 0, 1), pictures[0].astype(np.int32)):
        assert_allclose(model.predict(array).probabilities, expected, atol=1e-6)
    assert_allclose(model.predict(pictures)[0].probabilities, expected, atol=1e-6)
    with pytest.raises(convoy.UsageError, match="bands"):
        model.predict(pictures[0], order="bgr")


@pytest.mark.parametrize("kind", ["i4", "f4"])
def test_signed_pictures_keep_their_units_in_pillow_and_numpy(kind, tmp_path):
    for i in range(8):
        heights = (blocks(i)[..., 0] * 7.25 - 500).astype(kind)
        file = save(heights, tmp_path / f"data/{i % 2}/{i}.tif")
    model = convoy.train(tmp_path / "data", tmp_path / "m", steps=2, device="cpu", quiet=True)
    with Image.open(file) as image:
        expected, *others = model.predict([file, image, heights])
    for answer in others:
        assert_allclose(answer.probabilities, expected.probabilities, atol=1e-6)
