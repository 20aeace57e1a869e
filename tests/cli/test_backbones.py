"""Backbones under new heads, and the length of a run that is given a time."""

import numpy as np
import onnxruntime
import pytest
import tomllib
from mpi_launcher import Launcher
from picture_files import blocks, load, save, write_classes, write_colour_classes
from runs import Run
from safetensors.numpy import load_file, save_file
from tiff_files import save_tiff

QUICK = ("--steps", 2, "--batch", 4, "--device", "cpu")
FIRST_LAYERS = {
    "resnet18": "conv1.weight",
    "mobilenetv3_small_050": "conv_stem.weight",
    "mobilenetv4_conv_small_050": "conv_stem.weight",
    "efficientnet_b0": "conv_stem.weight",
    "convnext_atto": "stem.0.weight",
}


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write_colour_classes(tmp_path_factory.mktemp("photos"))


@pytest.fixture(scope="module")
def bare(convoy, photos, tmp_path_factory):
    """Gives a file of an architecture's weights, as timm would save them."""
    folder = tmp_path_factory.mktemp("weights")

    def bare(name):
        if not (folder / name).exists():
            convoy.text("train", photos, "-o", folder / "m", "--model", name, "--size", 32, *QUICK)
            save_file(load_file(folder / "m"), folder / name)
        return folder / name

    return bare


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    """A light and a dark rectangle on grey, and a stripe that is to be ignored."""
    folder, random = tmp_path_factory.mktemp("shapes"), np.random.default_rng(0)
    for i in range(24):
        mask = np.zeros((70, 90), np.uint8)
        for label in (1, 2):
            top, left = random.integers(0, 45, 2)
            mask[top : top + 24, left : left + 32] = label
        picture = np.array([120, 220, 20])[mask] + random.integers(0, 20, mask.shape)
        mask[:3] = 7
        save(picture.astype(np.uint8), folder / f"images/{i}.png")
        save(mask, folder / f"masks/{i}.png")
    return folder


def recipe_of(convoy, model):
    return tomllib.loads(convoy.text("info", model, "--recipe"))


@pytest.mark.parametrize("name", FIRST_LAYERS)
def test_the_keys_show_the_architecture_and_grey_sums_the_first_layer(convoy, bare, name, tmp_path):
    grey, first = write_classes(tmp_path / "grey", 30), FIRST_LAYERS[name]
    flags = ("--weights", bare(name), "--size", 32, "--lr", 1e-12, *QUICK)
    done = convoy.run("train", grey, "-o", tmp_path / "m", *flags)
    assert f"from the weights {bare(name)}" in done.stderr
    assert convoy.result("info", tmp_path / "m")["input"] == [1, 32, 32]
    before, after = load_file(bare(name)), load_file(tmp_path / "m")
    assert after.pop(first) == pytest.approx(before[first].sum(1, keepdims=True), abs=1e-6)
    body = [key for key in after if after[key].ndim == 4]
    assert len(body) > 10
    assert all(np.allclose(after[key], before[key], atol=1e-9) for key in body)


def test_more_bands_share_out_the_first_layer(convoy, bare, tmp_path):
    for i in range(12):
        (tmp_path / f"data/{i % 2}").mkdir(parents=True, exist_ok=True)
        bands = np.dstack([blocks(i), blocks(i + 50)])[..., :5].astype(np.uint16) * 9
        save_tiff(bands, tmp_path / f"data/{i % 2}/{i}.tif")
    flags = ("--weights", bare("convnext_atto"), "--size", 32, "--lr", 1e-12, *QUICK)
    convoy.text("train", tmp_path / "data", "-o", tmp_path / "m", *flags)
    before, after = (load_file(f)["stem.0.weight"] for f in (bare("convnext_atto"), tmp_path / "m"))
    shares = np.array([0.5, 0.5, 1, 0.5, 0.5])[:, None, None]
    assert after == pytest.approx(before[:, [0, 1, 2, 0, 1]] * shares, abs=1e-6)
    assert max(convoy.result("info", tmp_path / "m")["mean"]) < 0.05


def test_the_head_learns_at_its_own_rate(convoy, bare, photos, tmp_path):
    def trained(name, rate):
        (tmp_path / "r.toml").write_text(
            f"lr = 1e-5\nhead_lr = {rate}\nweight_decay = 0\nwarmup = 0"
        )
        flags = ("--recipe", tmp_path / "r.toml", "--steps", 1, "--size", 32, "--device", "cpu")
        convoy.text("train", photos, "-o", tmp_path / name, "--weights", bare("resnet18"), *flags)
        return load_file(tmp_path / name)

    slow, fast = trained("slow", 1e-12), trained("fast", 0.01)
    moved = {key for key in slow if not np.array_equal(slow[key], fast[key])}
    assert moved == {"fc.weight", "fc.bias"}
    # Adam's first step is as long as its rate.
    assert np.abs(fast["fc.bias"] - slow["fc.bias"]) == pytest.approx(0.01, rel=1e-3)


@pytest.mark.parametrize("name", ["mobilenetv4_conv_small_050", "convnext_atto"])
def test_a_pyramid_segments_pictures_of_any_size(convoy, bare, shapes, name, device, tmp_path):
    model = tmp_path / "m"
    flags = ("--weights", bare(name), "--ignore", 7, "--steps", 100, "--batch", 4)
    assert convoy.result("train", shapes, "-o", model, *flags, "--device", device)["miou"] > 0.8
    recipe = recipe_of(convoy, model)
    assert (recipe["head"], recipe["size"], recipe["dice"]) == ("fpn", [64, 64], 1)

    convoy.text("predict", model, shapes / "images/0.png", "-o", tmp_path / "mask.png")
    convoy.text("export", model, "-o", tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    pixels = load(shapes / "images/0.png")[None, None].astype(np.float32) / 255
    (scores,) = session.run(None, {session.get_inputs()[0].name: pixels})
    assert np.mean(scores[0].argmax(0) == load(tmp_path / "mask.png")) > 0.999


def test_a_pyramid_resumes_exactly_and_two_ranks_match_one(convoy, bare, shapes, tmp_path):
    flags = ("--weights", bare("convnext_atto"), "--ignore", 7, "--batch", 4, "--device", "cpu")
    whole, broken = (Run(convoy, tmp_path / name, shapes, *flags, "--steps", 12) for name in "ab")
    whole.finish()
    broken.interrupt()
    broken.finish("--resume")
    assert broken.model.read_bytes() == whole.model.read_bytes()

    short = (shapes, "-o", tmp_path / "m", *flags, "--steps", 2)
    alone = convoy.result("train", *short)
    assert Launcher(convoy.program).result(2, *short)["loss"] == pytest.approx(alone["loss"], 1e-3)


def test_a_model_that_began_as_a_backbone_serves_as_weights(convoy, bare, shapes, tmp_path):
    flags = ("--ignore", 7, *QUICK)
    convoy.text("train", shapes, "-o", tmp_path / "a", "--weights", bare("convnext_atto"), *flags)
    still = ("--weights", tmp_path / "a", "--lr", 1e-12, *flags)
    convoy.text("train", shapes, "-o", tmp_path / "b", *still)
    before, after = (load_file(tmp_path / name)["fpn.outputs.weight"] for name in "ab")
    assert after == pytest.approx(before, abs=1e-8)
    recipe = recipe_of(convoy, tmp_path / "b")
    assert (recipe.get("model"), recipe["dice"]) == (None, 1)

    for i in range(6):
        save(blocks(i, 64, 64), tmp_path / f"more/images/{i}.png")
        save(blocks(i, 64, 64)[..., 0] // 50, tmp_path / f"more/masks/{i}.png")
    more = ("train", tmp_path / "more", "-o", tmp_path / "c", "--model", tmp_path / "a", *QUICK)
    assert len(convoy.result(*more)["classes"]) == 5


@pytest.mark.parametrize("optimizer", ["adam", "rmsprop", "sgd"])
def test_every_optimizer_gets_a_rate_for_pretrained_weights(
    convoy, bare, photos, optimizer, tmp_path
):
    flags = ("--weights", bare("convnext_atto"), "--size", 32, "--optimizer", optimizer, *QUICK)
    convoy.text("train", photos, "-o", tmp_path / "m", *flags)
    recipe = recipe_of(convoy, tmp_path / "m")
    assert recipe["lr"] <= 0.001 < recipe["head_lr"]


def test_a_backbones_recipe_also_runs_from_scratch(convoy, bare, photos, tmp_path):
    train = ("train", photos, "-o", tmp_path / "m", *QUICK)
    convoy.text(*train, "--weights", bare("convnext_atto"), "--size", 32)
    (tmp_path / "r.toml").write_text(convoy.text("info", tmp_path / "m", "--recipe"))
    done = convoy.run(*train, "--recipe", tmp_path / "r.toml", "--weights", "none")
    assert (done.returncode, "; from scratch" in done.stderr) == (0, True)


def test_deep_grey_pictures_take_values_for_three_channels(convoy, bare, tmp_path):
    for i in range(12):
        save(blocks(i)[..., 0].astype(np.uint16) * 257, tmp_path / f"data/{i % 2}/{i}.png")
    flags = ("--weights", bare("resnet18"), "--size", 32, "--mean", "0.4,0.5,0.6", *QUICK)
    convoy.text("train", tmp_path / "data", "-o", tmp_path / "m", *flags)
    assert convoy.result("info", tmp_path / "m")["mean"] == [0.4, 0.5, 0.6]


def test_a_backbone_denoises_but_does_not_enlarge(convoy, bare, photos, tmp_path):
    train = ("train", photos / "a", "-o", tmp_path / "m", *QUICK)
    for start in (("--weights", bare("convnext_atto")), ("--model", "convnext_atto")):
        result = convoy.result(*train, *start, "--noise", 25)
        assert result["psnr"] > result["baseline_psnr"] - 3
        assert "cannot enlarge" in convoy.refusal(*train, *start, "--scale", 2, status=2)


def test_a_head_or_weights_that_do_not_suit_are_refused(convoy, photos, shapes, tmp_path):
    def refusal(data, *flags, status=2):
        return convoy.refusal("train", data, "-o", tmp_path / "m", *flags, *QUICK, status=status)

    assert "does not suit the task" in refusal(photos, "--model", "resnet18", "--head", "fpn")
    assert "does not suit the task" in refusal(shapes, "--model", "resnet18", "--head", "coord")
    assert "only a backbone" in refusal(photos, "--model", "small", "--head", "coord")
    assert "multiples of 32" in refusal(shapes, "--model", "resnet18", "--size", 40, status=1)
    assert "resnet18 alone" in refusal(photos, "--model", "small", "--weights", "resnet18.a1_in1k")
    assert "did you mean 'resnet34.a1_in1k'" in refusal(photos, "--weights", "resnet34")
    assert "did you mean 'resnet34.a1_in1k'" in convoy.refusal("predict", "resnet34", photos)


def test_a_time_gives_steps_that_the_recipe_records(convoy, data, tmp_path):
    def steps(*flags):
        run = ("train", data, "-o", tmp_path / "m", "--batch", 10, "--device", "cpu", *flags)
        taken = convoy.result(*run)["steps"]
        assert recipe_of(convoy, tmp_path / "m")["steps"] == taken
        return taken

    short = steps("--time", 0.2)
    assert steps("--time", 0.6) == pytest.approx(3 * short, abs=2)
    assert steps("--time", 0.2, "--model", "resnet18") < short / 10
    assert steps("--time", 0.2, "--steps", 3) == 3
    (tmp_path / "r.toml").write_text("epochs = 100")
    assert steps("--time", 0.2, "--recipe", tmp_path / "r.toml") == short
