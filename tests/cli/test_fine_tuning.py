"""Starting from a network that has learnt something else."""

import json

import numpy as np
import pytest
from picture_files import blocks, save, write_blocks, write_classes, write_colour_classes
from PIL import Image
from safetensors.numpy import load_file, save_file

QUICK = ("--steps", 2, "--batch", 4, "--device", "cpu")
SMALL = ("--size", 32)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write_colour_classes(tmp_path_factory.mktemp("photos"))


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    return write_classes(tmp_path_factory.mktemp("pair"), 30, ["up", "", "down"])


@pytest.fixture(scope="module")
def resnet(convoy, photos, tmp_path_factory):
    """Bare weights, with PyTorch's keys."""
    folder = tmp_path_factory.mktemp("resnet")
    convoy.text("train", photos, "-o", folder / "m", "--model", "resnet18", *SMALL, *QUICK)
    weights = load_file(folder / "m") | {"bn1.num_batches_tracked": np.array(7)}
    save_file(weights, folder / "weights.safetensors")
    return folder / "weights.safetensors"


def changed_between(before, after):
    old, new = load_file(before), load_file(after)
    return {key for key in new if not np.array_equal(old[key], new[key])}


def test_a_resnets_weights_are_a_model(convoy, resnet, photos, tmp_path):
    described = convoy.result("info", resnet)
    assert (described["input"], described["crop_fraction"]) == ([3, 224, 224], 0.95)
    assert described["classes"] == list("01234")

    own = convoy.result("info", resnet.parent / "m")
    (tmp_path / "names").write_bytes(b"a\r\nb\r\nc\r\nd\r\ne\r\n")
    flags = [*SMALL, "--fit", "pad", "--filter", "bilinear", "--classes", tmp_path / "names"]
    for key in ("mean", "deviation"):
        flags += [f"--{key}", ",".join(map(str, own[key]))]
    assert convoy.rows("predict", resnet, photos, *flags) == convoy.rows(
        "predict", resnet.parent / "m", photos
    )


def test_weights_may_be_float16_with_null_metadata(convoy, resnet, photos, tmp_path):
    narrow = {key: value.astype(np.float16) for key, value in load_file(resnet).items()}
    save_file({key: value.astype(np.float32) for key, value in narrow.items()}, tmp_path / "wide")
    save_file(narrow, tmp_path / "narrow", {"a": ""})
    contents = (tmp_path / "narrow").read_bytes()
    assert contents.count(b'{"a":""}') == 1
    (tmp_path / "narrow").write_bytes(contents.replace(b'{"a":""}', b"null    "))
    assert convoy.rows("predict", tmp_path / "narrow", photos, *SMALL) == convoy.rows(
        "predict", tmp_path / "wide", photos, *SMALL
    )


def test_timms_configuration_gives_the_preprocessing(convoy, resnet, tmp_path):
    (tmp_path / "model.safetensors").symlink_to(resnet)
    stated = {"input_size": [3, 64, 64], "interpolation": "bilinear", "crop_pct": 0.875}
    stated |= {"mean": [0.5] * 3, "std": [0.25] * 3}
    (tmp_path / "config.json").write_text(json.dumps({"pretrained_cfg": stated}))
    described = convoy.result("info", tmp_path / "model.safetensors")
    found = [described[key] for key in ("input", "filter", "crop_fraction", "deviation")]
    assert found == [[3, 64, 64], "bilinear", 0.875, [0.25] * 3]
    export = ("export", tmp_path / "model.safetensors", "-o", tmp_path / "config.json")
    assert "would replace an input" in convoy.refusal(*export, status=2)
    (tmp_path / "config.json").write_text('{"pretrained_cfg": {"mean": "grey"}}')
    assert "config.json" in convoy.refusal("info", tmp_path / "model.safetensors")


@pytest.fixture
def configured(resnet, tmp_path):
    """The weights, beside a config.json with these keys."""
    (tmp_path / "model.safetensors").symlink_to(resnet)

    def configured(**config):
        (tmp_path / "config.json").write_text(json.dumps({"architecture": "resnet18"} | config))
        return tmp_path / "model.safetensors"

    return configured


@pytest.mark.parametrize(
    ("config", "named"),
    [
        ({"architecture": "resnetaa50"}, "resnetaa50"),
        ({"model_args": {"output_stride": 8}}, "output_stride = 8"),
        ({"model_args": {"act_layer": "silu"}}, "act_layer"),
        ({"model_args": {"aa_layer": "avg"}}, "aa_layer"),
        ({"model_args": {"global_pool": "max"}}, "global_pool"),
        ({"global_pool": "avgmax"}, "global_pool"),
        ({"pretrained_cfg": {"label_offset": 1}}, "label_offset"),
    ],
)
def test_another_network_in_timms_configuration_is_refused(convoy, configured, pair, config, named):
    weights = configured(**config)
    assert named in convoy.refusal("predict", weights, pair)
    assert named in convoy.refusal("train", pair, "-o", weights.parent / "m", "--weights", weights)


def test_timms_framing_is_followed_or_left_to_a_flag(convoy, configured):
    def described(*flags, **config):
        found = convoy.result("info", configured(**config), *flags)
        return found["input"][1], found["fit"], found["filter"]

    harmless = {"drop_rate": 0.2, "output_stride": 32}
    assert described(architecture="tv_resnet34", model_args=harmless) == (224, "crop", "bicubic")
    assert described(input_size=[3, 64, 64], interpolation="bilinear") == (64, "crop", "bilinear")
    assert described(pretrained_cfg={"crop_mode": "squash", "crop_pct": 1.0})[1] == "stretch"
    for stated, flag, value in (
        ({"crop_mode": "squash", "crop_pct": 0.9}, "--fit", "stretch"),
        ({"crop_mode": "border"}, "--fit", "pad"),
        ({"interpolation": "lanczos"}, "--filter", "bilinear"),
    ):
        assert flag in convoy.refusal("info", configured(pretrained_cfg=stated))
        assert value in described(flag, value, pretrained_cfg=stated)
    weights = configured()
    weights.with_name("config.json").write_text('{"architecture": "resn')
    assert "config.json" in convoy.refusal("info", weights)


def test_keys_of_another_architecture_are_refused(convoy, resnet, pair, tmp_path):
    def with_key(key):
        save_file(load_file(resnet) | {key: np.ones(2, np.float32)}, tmp_path / "w")
        return tmp_path / "w"

    assert "temperature" in convoy.refusal("predict", with_key("temperature"), pair)
    gated = with_key("layer1.0.se.fc1.bias")
    assert "se.fc1" in convoy.refusal("train", pair, "-o", tmp_path / "m", "--weights", gated)


@pytest.mark.parametrize("size", [(50, 77), (91, 40), (20, 23)])
def test_a_crop_has_pillows_pixels(convoy, size, tmp_path):
    """A linear layer gives one pixel of the frame for each class."""
    recipe = tmp_path / "r.toml"
    recipe.write_text('layers = [{ type = "linear", bias = false }]\nmean = 0\ndeviation = 1')
    pixels = np.array(Image.fromarray(blocks(0, *size)[..., 0] // 2 + 60))
    for label in range(3):
        for i in range(4):
            save(pixels + 4 * label + i, tmp_path / f"data/{label}/{i}.png")
    picks = np.zeros((3, 24 * 24), np.float32)
    picks[[0, 1, 2], [5, 300, 570]] = 1
    save_file({"0.weight": picks}, tmp_path / "w")
    flags = ("--size", 24, "--crop-fraction", 0.875, "--filter", "bicubic", "--lr", 1e-12)
    convoy.text(
        "train",
        tmp_path / "data",
        "-o",
        tmp_path / "m",
        "--recipe",
        recipe,
        "--weights",
        tmp_path / "w",
        *flags,
        *QUICK,
    )
    logits = np.log(
        convoy.result("predict", tmp_path / "m", tmp_path / "data/0/0.png")["probabilities"]
    )

    height, width = (27 * side // min(size) for side in size)
    resized = np.array(Image.fromarray(pixels).resize((width, height), Image.BICUBIC))
    top, left = round((height - 24) / 2), round((width - 24) / 2)
    expected = picks @ resized[top : top + 24, left : left + 24].ravel()
    assert 255 * np.diff(logits) == pytest.approx(np.diff(expected), abs=0.01)


def test_the_head_is_replaced_and_frozen_layers_stay(convoy, resnet, pair, tmp_path, monkeypatch):
    monkeypatch.chdir(resnet.parent)  # the recipe keeps a path relative to the working folder
    flags = ("--weights", resnet, "--freeze", "layer4.0", *SMALL, *QUICK)
    done = convoy.run("train", pair, "-o", tmp_path / "m", *flags)
    assert "new, for 2 outputs: fc.weight and fc.bias" in done.stderr
    changed = changed_between(resnet, tmp_path / "m")
    # The first layer is summed for grey pictures.
    assert {key.rsplit(".", 2)[0] for key in changed} == {"conv1", "layer4.1", "fc"}
    summed = load_file(resnet)["conv1.weight"].sum(1, keepdims=True)
    assert load_file(tmp_path / "m")["conv1.weight"] == pytest.approx(summed, abs=1e-6)
    assert "layer4.1.bn2.running_mean" in changed
    described = convoy.result("info", tmp_path / "m")
    assert (described["classes"], described["fit"]) == (["down", "up"], "pad")
    assert described["mean"] == pytest.approx([0.449])

    (tmp_path / "r.toml").write_text(convoy.text("info", tmp_path / "m", "--recipe"))
    assert 'optimizer = "adamw"' in (tmp_path / "r.toml").read_text()
    again = ("--recipe", tmp_path / "r.toml", "--device", "cpu")
    convoy.text("train", pair, "-o", tmp_path / "again", *again)
    assert not changed_between(tmp_path / "m", tmp_path / "again")


def test_missing_and_unused_keys_are_named(convoy, resnet, pair, tmp_path):
    weights = load_file(resnet)
    start = ("train", pair, "-o", tmp_path / "m", "--weights", tmp_path / "w", *SMALL, *QUICK)
    save_file(weights | {"extra.weight": np.ones(2, np.float32)}, tmp_path / "w")
    assert "has no use for extra.weight\n" in convoy.run(*start).stderr
    weights["layer2.1.renamed"] = weights.pop("layer2.1.conv1.weight")
    save_file(weights, tmp_path / "w")
    message = convoy.refusal(*start)
    assert "lacks layer2.1.conv1.weight; and the network has no use for layer2.1.renamed" in message


def test_a_convoy_model_learns_other_classes_or_numbers(convoy, model, pair, device, tmp_path):
    flags = ("--model", model, "--steps", 60, "--freeze", 5, "--device", device)
    assert convoy.result("train", pair, "-o", tmp_path / "m", *flags)["accuracy"] == 1
    assert changed_between(model, tmp_path / "m") == {"9.weight", "9.bias", "11.weight", "11.bias"}

    rows = (f"{path},{3.5 if 'up' in path.parent.name else -1.5}\n" for path in pair.glob("*/*"))
    (tmp_path / "list.csv").write_text("file,height\n" + "".join(rows))
    result = convoy.result(
        "train", tmp_path / "list.csv", "-o", tmp_path / "m", *flags, "--task", "regress"
    )
    assert result["rmse"] < result["baseline_rmse"] / 3

    prices = (tmp_path / "list.csv").read_text().replace("height", "price").replace(".5\n", "000\n")
    (tmp_path / "prices.csv").write_text(prices)
    again = ("-o", tmp_path / "n", "--model", tmp_path / "m", *flags[2:])
    result = convoy.result("train", tmp_path / "prices.csv", *again)
    assert result["rmse"] < min(result["baseline_rmse"] / 3, 700)
    assert result["baseline_rmse"] == pytest.approx(2000, rel=0.15)


def test_classes_in_another_order_get_a_new_head(convoy, pair, tmp_path):
    convoy.text("train", pair, "-o", tmp_path / "m", *QUICK)
    for order, is_new in (("down\nup", False), ("up\ndown", True)):
        (tmp_path / "names").write_text(order)
        flags = ("--model", tmp_path / "m", "--classes", tmp_path / "names", *QUICK)
        assert (
            "new, for 2" in convoy.run("train", pair, "-o", tmp_path / "n", *flags).stderr
        ) == is_new


def test_a_backbone_trains_but_does_not_predict(convoy, resnet, pair, tmp_path):
    save_file({k: v for k, v in load_file(resnet).items() if "fc." not in k}, tmp_path / "w")
    convoy.text("train", pair, "-o", tmp_path / "m", "--weights", tmp_path / "w", *SMALL, *QUICK)
    assert "lacks fc.weight, fc.bias" in convoy.refusal("predict", tmp_path / "w", pair)


def test_other_weights_may_have_another_head(convoy, model, pair, tmp_path):
    flags = ("--model", "small", "--weights", model, "--freeze", 9, *QUICK)
    assert (
        "new values for 11.weight" in convoy.run("train", pair, "-o", tmp_path / "m", *flags).stderr
    )
    assert changed_between(model, tmp_path / "m") == {"11.weight", "11.bias"}


def test_a_segmenter_learns_other_classes(convoy, tmp_path):
    for name, classes in (("two", 128), ("three", 90)):
        write_blocks(tmp_path / name / "images")
        write_blocks(tmp_path / name / "masks", change=lambda p, step=classes: p[..., 0] // step)
    convoy.text("train", tmp_path / "two", "-o", tmp_path / "a", *QUICK)
    result = convoy.result(
        "train", tmp_path / "three", "-o", tmp_path / "b", "--model", tmp_path / "a", *QUICK
    )
    assert len(result["classes"]) == 3


def test_few_photographs_get_a_hint_unless_they_are_fine_tuned(
    convoy, photos, pair, resnet, tmp_path
):
    def said(data, *flags):
        return convoy.run("train", data, "-o", tmp_path / "m", *flags, *QUICK).stderr

    assert "give --weights" in said(photos)
    assert "give --weights" not in said(photos, "--weights", resnet, *SMALL) + said(pair)


def test_flags_that_do_not_suit_the_model_are_refused(convoy, model, tmp_path):
    def refusal(*flags, status=2):
        return convoy.refusal("info", model, *flags, status=status)

    assert "'mean' has 2 values, for 1 channel" in refusal("--mean", "1,2")
    assert "positive deviation" in refusal("--deviation", 0, status=1)
    assert "only for the fit crop" in refusal("--fit", "pad", "--crop-fraction", 0.5)
    assert "has the task classify" in refusal("--task", "segment")
    (tmp_path / "names").write_text("one\ntwo\n")
    assert "--classes has 2 names" in refusal("--classes", tmp_path / "names")


@pytest.mark.parametrize(("size", "rate"), [(0.045, "0.0003"), (0.25, "0.002"), (9, "0.01")])
def test_the_rate_suits_the_size_of_the_weights(convoy, resnet, pair, size, rate, tmp_path):
    weights = load_file(resnet)
    resized = {key: np.sign(value) * size for key, value in weights.items() if value.ndim > 1}
    save_file(weights | resized, tmp_path / "w")
    flags = ("--weights", tmp_path / "w", *SMALL, *QUICK)
    assert f"adamw at rate {rate}" in convoy.run("train", pair, "-o", tmp_path / "m", *flags).stderr
