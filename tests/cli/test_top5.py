"""Top-5 accuracy, against NumPy."""

import numpy as np
import pytest
from mpi_launcher import Launcher
from onnx_graphs import make_model, random, saved
from picture_files import save

PIXELS = np.random.default_rng(0).integers(0, 256, (60, 4, 4), np.uint8)


def write_pictures(folder, labels, pictures=PIXELS):
    for i, (picture, label) in enumerate(zip(pictures, labels, strict=True)):
        save(picture, folder / str(label) / f"{i}.png")
    return folder


def linear_model(weights, folder):
    return saved(make_model("f = Flatten (x)  y = Gemm (f, w)", "N,1,4,4", w=weights), folder)


def share_in_top_five(scores, labels):
    return (np.argsort(-scores)[:, :5] == labels[:, None]).any(1).mean()


@pytest.mark.parametrize("classes", [5, 6, 12])
def test_it_is_given_for_more_than_five_classes(convoy, classes, tmp_path):
    weights, labels = random(16, classes), np.arange(60) % classes
    arguments = ("eval", linear_model(weights, tmp_path), write_pictures(tmp_path / "d", labels))
    result, text = convoy.result(*arguments), convoy.text(*arguments)
    if classes == 5:
        assert "top5" not in result
        assert "top-5" not in text
        return
    expected = share_in_top_five(PIXELS.reshape(60, 16) @ weights, labels)
    assert result["accuracy"] < result["top5"] == pytest.approx(expected)
    assert f"top-5 {expected:.2%}" in text


@pytest.mark.parametrize(("tied", "expected"), [(5, 1), (6, 0), (8, 0)])
def test_a_tie_across_the_fifth_place_is_a_miss(convoy, tied, expected, tmp_path):
    weights = np.tile(np.float32(np.arange(8) < tied), (16, 1))
    data = write_pictures(tmp_path / "d", np.arange(60) % 5)
    assert convoy.result("eval", linear_model(weights, tmp_path), data)["top5"] == expected


def test_ranks_pool_it(convoy, tmp_path):
    labels, data, model = np.arange(60) % 10, tmp_path / "d", tmp_path / "m"
    write_pictures(data / "train", labels, 255 - PIXELS)
    write_pictures(data / "val", labels)
    flags = ("-o", model, "--steps", 2, "--device", "cpu", "--threads", 1)
    result = Launcher(convoy.program).result(2, data, *flags)
    rows = convoy.rows("predict", model, *(data / f"val/{i % 10}/{i}.png" for i in range(60)))
    expected = share_in_top_five(np.array([row["probabilities"] for row in rows]), labels)
    assert result["top5"] == pytest.approx(expected)
