"""`convoy eval --multi-crop`, against views that NumPy cuts."""

import numpy as np
import pytest
from onnx_files import checked_runner
from onnx_graphs import make_model, random, saved
from picture_files import save
from PIL import Image
from task_data import write_task

HEIGHT, WIDTH = 16, 32
WEIGHTS = random(HEIGHT * WIDTH, 3) / 4


def five_views(canvas):
    """The centre and the corners. A side with nothing to spare first grows by its edge."""
    sides = zip(canvas.shape, (HEIGHT, WIDTH), strict=True)
    canvas = np.pad(canvas, [[side // 16 * (has == side)] * 2 for has, side in sides], "edge")
    bottom, right = canvas.shape[0] - HEIGHT, canvas.shape[1] - WIDTH
    corners = [(bottom // 2, right // 2), (0, 0), (0, right), (bottom, 0), (bottom, right)]
    return np.stack([canvas[y : y + HEIGHT, x : x + WIDTH] for y, x in corners]) / 255


def with_mirrors(views):
    return np.concatenate([views, views[..., ::-1]])


def logits_of(canvases, weights=WEIGHTS):
    """[pictures, views, classes]"""
    return np.stack([with_mirrors(five_views(c)).reshape(10, -1) @ weights for c in canvases])


def noise(size=(HEIGHT, WIDTH)):
    return np.random.default_rng(size).integers(0, 256, (21, *size), np.uint8)


def listed(folder, pictures, column, cells):
    lines = [f"{save(p, folder / f'{i}.png').name},{cells[i]}" for i, p in enumerate(pictures)]
    (folder / "list.csv").write_text("\n".join([f"file,{column}", *lines]))
    return folder / "list.csv"


def linear_model(folder, last="Identity", weights=WEIGHTS):
    body = f"f = Flatten (x)  z = Gemm (f, w)  y = {last} (z)"
    return saved(make_model(body, f"N,1,{HEIGHT},{WIDTH}", w=weights), folder)


def stretched(picture):
    resized = Image.fromarray(np.float32(picture)).resize((WIDTH, HEIGHT), Image.BILINEAR)
    return np.round(resized)


@pytest.mark.parametrize(
    ("flags", "size", "as_canvas", "gain"),
    [
        (("--crop-fraction", 0.8), (20, 46), np.asarray, 1),
        (("--fit", "crop"), (16, 46), np.asarray, 1),
        (("--fit", "pad"), (16, 22), lambda picture: np.pad(picture, [(0, 0), (5, 5)]), 1),
        (("--fit", "stretch"), (23, 27), stretched, 1),
        (("--fit", "pad"), (16, 32), np.asarray, 10_000),  # probabilities round to 0
    ],
)
def test_probabilities_are_averaged(convoy, flags, size, as_canvas, gain, device, tmp_path):
    pictures, labels, weights = noise(size), np.arange(21) % 3, gain * WEIGHTS
    for i, picture in enumerate(pictures):
        save(picture, tmp_path / f"data/{labels[i]}/{i}.png")
    model = linear_model(tmp_path, weights=weights)
    flags = (*flags, "--multi-crop", "--device", device)
    result = convoy.result("eval", model, tmp_path / "data", *flags)
    logits = logits_of(map(as_canvas, pictures), weights)
    logs = logits - np.logaddexp.reduce(logits, 2, keepdims=True)
    logs = np.logaddexp.reduce(logs, 1) - np.log(10)
    assert (result["samples"], result["views"]) == (21, 10)
    assert result["loss"] == pytest.approx(-logs[range(21), labels].mean(), rel=2e-4)
    assert result["accuracy"] == pytest.approx((logs.argmax(1) == labels).mean())


def test_tags_are_averaged(convoy, tmp_path):
    pictures, has = noise(), (np.arange(21)[:, None] % 7 + 1) >> np.arange(3) & 1
    (tmp_path / "names.txt").write_text("a\nb\nc")
    cells = [";".join(np.array(list("abc"))[row == 1]) for row in has]
    data, model = listed(tmp_path, pictures, "tags", cells), linear_model(tmp_path, "Sigmoid")
    result = convoy.result("eval", model, data, "--classes", tmp_path / "names.txt", "--multi-crop")
    scores = (1 / (1 + np.exp(-logits_of(pictures)))).mean(1)
    assert result["loss"] == pytest.approx(-np.log(np.where(has, scores, 1 - scores)).mean(), 1e-5)
    recalls = ((scores >= 0.5) & has).sum(0) / has.sum(0)
    assert [tag["recall"] for tag in result["classes"]] == pytest.approx(recalls)


@pytest.mark.parametrize("mirrors", [False, True])
def test_numbers_are_averaged_with_mirrors_only_if_training_had_them(convoy, mirrors, tmp_path):
    pictures, truth, model = noise(), 1.5 * np.arange(21), tmp_path / "m"
    data = listed(tmp_path, pictures, "weight", truth)
    (tmp_path / "r.toml").write_text(
        f'augment.flip = {str(mirrors).lower()}\nlayers = [{{type = "linear"}}]'
    )
    flags = ("--task", "regress", "--recipe", tmp_path / "r.toml", "--steps", 3)
    convoy.text("train", data, "-o", model, *flags)
    convoy.text("export", model, "-o", tmp_path / "m.onnx")
    run = checked_runner(tmp_path / "m.onnx")
    views = [with_mirrors(five_views(p))[: 10 if mirrors else 5] for p in pictures]
    errors = [run(np.float32(each[:, None])).mean() for each in views] - truth
    for file in (model, tmp_path / "m.onnx"):
        arguments = ("eval", file, data, "--split", "all", "--multi-crop")
        assert convoy.result(*arguments)["rmse"] == pytest.approx(np.mean(errors**2) ** 0.5, 1e-5)
        assert f"21 samples (all, {len(views[0])} views of each)" in convoy.text(*arguments)


def test_the_views_of_a_picture_may_span_batches(convoy, tmp_path):
    """On the CPU, a batch has seven pictures of this size. All their views have the same mean."""
    for level in range(5):
        save(np.full((96, 96), 50 * level, np.uint8), tmp_path / f"data/{level % 3}/{level}.png")
    body = "m = GlobalAveragePool (x)  f = Flatten (m)  y = Gemm (f, w)"
    model = saved(make_model(body, "N,1,96,96", w=np.float32([[3, -2, 1]])), tmp_path)
    arguments = ("eval", model, tmp_path / "data", "--device", "cpu")
    usual, averaged = convoy.result(*arguments), convoy.result(*arguments, "--multi-crop")
    assert averaged == usual | {"views": 10, "loss": pytest.approx(usual["loss"])}


@pytest.mark.parametrize(("task", "cause"), [("regress", "a table"), ("segment", "each pixel")])
def test_it_is_refused_without_whole_pictures(convoy, task, cause, tmp_path):
    data, flags = write_task(task, tmp_path)
    convoy.text("train", data, "-o", tmp_path / "m", *flags, "--steps", 1)
    message = convoy.refusal("eval", tmp_path / "m", data, "--multi-crop", status=2)
    assert "--multi-crop" in message
    assert cause in message
