"""PyTorch-Encoding's heads, on a small backbone from scratch."""

import json

import numpy as np
import onnxruntime
import pytest
from mpi_launcher import Launcher
from numpy.testing import assert_allclose, assert_array_equal
from picture_files import load, save, write_classes
from runs import Run
from safetensors.numpy import load_file
from task_data import boxed_picture

HEADS = ["fcn", "psp", "deeplab", "encnet"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("masks")
    for number in range(20):
        picture, _ = boxed_picture(number)
        save(picture, folder / f"images/{number}.png")
        save(
            (picture.max(2) == 255) * (1 + picture.argmax(2)).astype(np.uint8),
            folder / f"masks/{number}.png",
        )
    return folder


def flags_for(head, device="cpu", backbone="convnext_atto"):
    return "--model", backbone, "--head", head, "--size", 32, "--batch", 4, "--device", device


@pytest.mark.parametrize("head", HEADS)
def test_it_learns_with_its_side_losses_and_exports_for_any_size(
    convoy, data, tmp_path, device, head
):
    model, log = tmp_path / "m", tmp_path / "log"
    flags = flags_for(head, device, "mobilenetv4_conv_small")
    convoy.result("train", data, "-o", model, *flags, "--steps", 80, "--log", log)
    first, *_, last = map(json.loads, log.read_text().splitlines())
    losses = ["main", "auxiliary"] + ["presence"] * (head == "encnet")
    assert [key for key in last if key.count("_") == 2] == [
        f"train_{k}_loss" for k in sorted(losses)
    ]
    assert last["train_loss"] == pytest.approx(sum(last[f"train_{k}_loss"] for k in losses))
    assert all(last[f"train_{k}_loss"] < first[f"train_{k}_loss"] for k in losses)
    assert not [key for key in load_file(model) if "auxiliary" in key or "presence" in key]

    picture = boxed_picture(99, 51, 77)[0]
    save(picture, tmp_path / "odd.png")
    convoy.text(
        "predict", model, tmp_path / "odd.png", "-o", tmp_path / "mask.png", "--device", device
    )
    convoy.text("export", model, "-o", tmp_path / "m.onnx")
    pixels = picture.transpose(2, 0, 1)[None] / np.float32(255)
    (y,) = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, {"input": pixels})
    is_clear = np.diff(np.sort(y[0], 0)[-2:], axis=0)[0] > 1e-3
    assert_array_equal(y[0].argmax(0)[is_clear], load(tmp_path / "mask.png")[is_clear])


@pytest.mark.parametrize("head", HEADS)
def test_two_ranks_match_one(convoy, data, tmp_path, head):
    flags = (data, *flags_for(head), "--steps", 2, "--optimizer", "sgd", "--lr", 0.01)
    convoy.result("train", *flags, "-o", tmp_path / "one")
    Launcher(convoy.program).result(2, *flags, "-o", tmp_path / "two")
    weights = load_file(tmp_path / "two")
    for name, expected in load_file(tmp_path / "one").items():
        assert_allclose(weights[name], expected, rtol=1e-4, atol=1e-5, err_msg=name)


def test_the_side_heads_resume_with_the_run(convoy, data, tmp_path):
    flags = (*flags_for("encnet", backbone="mobilenetv4_conv_small"), "--steps", 60)
    whole, broken = (Run(convoy, tmp_path / name, data, *flags) for name in "ab")
    whole.finish()
    broken.interrupt()
    broken.finish("--resume")
    assert broken.model.read_bytes() == whole.model.read_bytes()


def test_multi_scale_averages_three_sizes_and_their_mirror_images(convoy, tmp_path):
    """A network of single pixels answers alike at any size, for pictures of one colour."""
    for number in range(20):
        save(np.full((16, 16), 12 * number, np.uint8), tmp_path / f"data/images/{number}.png")
        save(np.full((16, 16), number % 2, np.uint8), tmp_path / f"data/masks/{number}.png")
    losses = {}
    for kernel in (1, 3):
        layer = f'{{ type = "conv2d", kernel = {kernel}, padding = {kernel // 2} }}'
        (tmp_path / "r.toml").write_text(f"steps = 5\naugment.flip = true\nlayers = [{layer}]")
        convoy.result(
            "train", tmp_path / "data", "-o", tmp_path / "m", "--recipe", tmp_path / "r.toml"
        )
        scored = ("eval", tmp_path / "m", tmp_path / "data", "--split", "all")
        losses[kernel] = [convoy.result(*scored, *flag)["loss"] for flag in ([], ["--multi-scale"])]
    assert losses[1][1] == pytest.approx(losses[1][0], rel=1e-5)
    assert losses[3][1] != pytest.approx(losses[3][0], rel=1e-4)


def test_encoding_pools_for_a_classifier_and_other_heads_are_refused(convoy, tmp_path):
    data = write_classes(tmp_path / "data", 30)
    flags = flags_for("encoding", backbone="mobilenetv4_conv_small")
    convoy.result("train", data, "-o", tmp_path / "m", *flags, "--steps", 2)
    assert load_file(tmp_path / "m")["encoding.1.codewords"].shape == (32, 128)
    assert "segment" in convoy.refusal("eval", tmp_path / "m", data, "--multi-scale", status=2)
    assert "does not suit" in convoy.refusal(
        "train", data, "-o", tmp_path / "n", *flags_for("psp"), status=2
    )
