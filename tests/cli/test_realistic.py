"""`--realistic`, and the degradations of real photographs."""

import json

import numpy as np
import pytest
from mpi_launcher import Launcher
from numpy.testing import assert_allclose
from picture_files import blocks, load, save, write_blocks
from PIL import Image, ImageFilter
from runs import Run
from safetensors.numpy import load_file

CRITIC = """critic.layers = [{ type = "conv2d", channels = 16, kernel = 3, stride = 2 },
    { type = "leaky_relu", slope = 0.2 }, { type = "conv2d", kernel = 3 }]"""
PAINTER = """layers = [{ type = "noise_channels", channels = 1 },
    { type = "conv2d", channels = 8, kernel = 3, padding = 1 }, { type = "tanh" },
    { type = "conv2d", channels = 4, kernel = 1 }, { type = "pixel_shuffle", factor = 2 }]"""


def grainy(seed):
    """Grain that shrinking loses, and that no model can give back pixel for pixel."""
    grain = np.random.default_rng(seed).normal(0, 8, (48, 48))
    return (np.linspace(60, 190, 48) + grain).astype(np.uint8)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("grain")
    for i in range(20):
        save(grainy(i), folder / f"{i}.png")
    return folder


def flags_for(folder, more=""):
    (folder / "r.toml").write_text(
        f"scale = 2\nsize = 8\nbatch = 8\nresidual = true\n{more}\n{PAINTER}\n{CRITIC}"
    )
    return "--recipe", folder / "r.toml", "--realistic"


@pytest.fixture(scope="module")
def trained(convoy, photos, tmp_path_factory, device):
    folder = tmp_path_factory.mktemp("realistic")
    outputs = ("-o", folder / "m", "--report", folder / "r.html", "--device", device)
    flags = flags_for(folder, "lr = 0.004\nloss.adversarial = 1")
    return folder, convoy.result("train", photos, *outputs, *flags, "--steps", 1500)


def test_a_critic_brings_back_the_grain_that_pixels_alone_do_not(convoy, photos, trained, tmp_path):
    flags = flags_for(tmp_path, "lr = 0.004\nloss.adversarial = 0")
    smooth = convoy.result("train", photos, "-o", tmp_path / "m", *flags, "--steps", 1500)
    assert smooth["detail"] < 0.25 < 0.5 < trained[1]["detail"] < 1.5


def test_the_pixel_loss_runs_alone_first_and_the_report_shows_both_sides(trained):
    log = list(map(json.loads, (trained[0] / "r.log.jsonl").read_text().splitlines()))
    assert [row["train_adversarial_loss"] > 0 for row in log] == [row["step"] > 150 for row in log]
    page = (trained[0] / "r.html").read_text()
    assert "Loss: critic" in page
    assert "Loss: adversarial" in page
    assert page.count("<figcaption>step ") == 4


def test_the_model_is_the_generator_and_eval_repeats_its_scores(convoy, photos, trained, device):
    model, result = trained[0] / "m", trained[1]
    assert sorted(load_file(model)) == ["1.bias", "1.weight", "3.bias", "3.weight"]
    scores = convoy.result("eval", model, photos, "--device", device)
    assert (scores["psnr"], scores["detail"]) == (result["psnr"], result["detail"])


def test_the_seed_and_not_the_tiles_or_the_order_gives_the_noise(convoy, trained, tmp_path, device):
    def painted(*flags):
        flags = (*flags, "-o", tmp_path / "out", "--device", device)
        return load(convoy.rows("predict", trained[0] / "m", *flags)[-1]["output"])

    wide, other = (
        save(np.tile(grainy(0), 3), tmp_path / "a.png"),
        save(grainy(1), tmp_path / "b.png"),
    )
    whole = painted(wide, "--seed", 5)
    assert np.abs(painted(other, wide, "--seed", 5, "--tile", 16) - whole).max() <= 1
    assert np.abs(painted(wide, "--seed", 6) - whole).mean() > 1


def test_detail_is_the_ratio_of_the_laplacians_energies(convoy, trained, tmp_path):
    def energy(picture):
        windows = np.lib.stride_tricks.sliding_window_view(picture, (3, 3))
        return np.mean((picture[1:-1, 1:-1] - windows.mean((2, 3))) ** 2)

    small = save(grainy(99)[::2, ::2].copy(), tmp_path / "pairs/input/0.png")
    truth = load(save(grainy(99), tmp_path / "pairs/target/0.png"))
    made = load(
        convoy.result("predict", trained[0] / "m", small, "-o", tmp_path / "o.png")["output"]
    )
    detail = convoy.result("eval", trained[0] / "m", tmp_path / "pairs")["detail"]
    assert detail == pytest.approx(energy(made) / energy(truth), rel=0.01)


def test_it_resumes_to_the_same_bits(convoy, photos, tmp_path, device):
    flags = (
        *flags_for(tmp_path, "critic.noise = 0.5"),
        "--steps",
        3000 if device == "cuda" else 400,
    )
    whole, broken = (
        Run(convoy, tmp_path / name, photos, *flags, "--deterministic", "--device", device)
        for name in "ab"
    )
    whole.finish()
    broken.interrupt()
    assert any(name.endswith("critic/state/lead") for name in load_file(broken.checkpoint))
    broken.finish("--resume")
    assert broken.model.read_bytes() == whole.model.read_bytes()


def test_two_ranks_train_as_one_does(convoy, photos, tmp_path, device):
    spoilt = "critic.noise = 0.5\ndegrade.blur = [0, 1]\ndegrade.noise = [0, 9]"
    plain = ("--steps", 4, "--optimizer", "sgd", "--lr", 0.05, "--precision", "f32")
    flags = (photos, *flags_for(tmp_path, spoilt), *plain, "--device", device)
    convoy.result("train", *flags, "-o", tmp_path / "one")
    Launcher(convoy.program).result(2, *flags, "-o", tmp_path / "two")
    for name, expected in load_file(tmp_path / "one").items():
        assert_allclose(load_file(tmp_path / "two")[name], expected, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("task", ["upscale", "denoise", "colorize", "translate", "autoencode"])
def test_each_task_has_a_default_generator_with_noise(convoy, tmp_path, device, task):
    data = write_blocks(tmp_path / "data/input")
    write_blocks(tmp_path / "data/target", change=lambda pixels: 255 - pixels)
    flags = ["--task", task, "--realistic", "--steps", 2, "--batch", 2, "--device", device]
    flags += ["--noise", 20] * (task == "denoise")
    convoy.result(
        "train", data.parent if task == "translate" else data, "-o", tmp_path / "m", *flags
    )
    files = [tmp_path / f"{seed}.png" for seed in range(2)]
    for file in files:
        convoy.text("predict", tmp_path / "m", data / "0.png", "-o", file, "--seed", file.stem)
    assert (load(files[0]) != load(files[1])).any()
    (tmp_path / "again.toml").write_text(convoy.text("info", tmp_path / "m", "--recipe"))
    assert "loss.perceptual = 0" in (tmp_path / "again.toml").read_text()


@pytest.mark.parametrize(
    ("recipe", "flags", "said"),
    [
        ("loss.pixel = 2", [], "'loss.pixel' is only for --realistic"),
        (CRITIC, [], "r.toml:1: 'critic.layers' is only for --realistic"),
        ('critic.layers = [{ type = "relu" }]', ["--realistic"], "cannot learn"),
        ('critic.layers = [{ type = "conv" }]', ["--realistic"], "r.toml:1: unknown layer type"),
        ("degrade.jpeg = [90, 30]", [], "the least and the most"),
        ("augment.transpose = true\nsize = [8, 16]", [], "only square patches"),
    ],
)
def test_mistakes_in_a_recipe_are_named(convoy, photos, tmp_path, recipe, flags, said):
    (tmp_path / "r.toml").write_text(recipe)
    words = ("train", photos, "-o", tmp_path / "m", "--scale", 2, "--recipe", tmp_path / "r.toml")
    assert said in convoy.refusal(*words, *flags, status=2)


def test_patches_are_transposed_while_they_are_square(convoy, photos, tmp_path):
    def recipe_after(*flags):
        convoy.text("train", photos, "-o", tmp_path / "m", "--steps", 1, "--device", "cpu", *flags)
        return convoy.text("info", tmp_path / "m", "--recipe")

    (tmp_path / "again.toml").write_text(recipe_after(*flags_for(tmp_path)))
    assert "augment.transpose = true" in (tmp_path / "again.toml").read_text()
    assert "transpose" not in recipe_after("--recipe", tmp_path / "again.toml", "--size", "8x16")


def test_a_model_that_has_seen_jpegs_mends_them(convoy, tmp_path, device):
    def smooth(seed):
        return Image.fromarray(blocks(seed, 64, 64)).filter(ImageFilter.GaussianBlur(1))

    for i in range(12):
        save(smooth(i), tmp_path / f"clean/{i}.png")
        save(smooth(50 + i), tmp_path / f"pairs/target/{i}.png")
        save(smooth(50 + i), tmp_path / f"pairs/input/{i}.jpg", quality=15)
    (tmp_path / "r.toml").write_text(
        """task = "denoise"\ndegrade.jpeg = [10, 20]\nsize = 16\nbatch = 16\nresidual = true
        layers = [{ type = "conv2d", channels = 16, kernel = 5, padding = 2 }, { type = "relu" },
        { type = "conv2d", kernel = 3, padding = 1 }]"""
    )
    flags = ("--recipe", tmp_path / "r.toml", "--steps", 400, "--device", device)
    result = convoy.result("train", tmp_path / "clean", "-o", tmp_path / "m", *flags)
    again = convoy.result("eval", tmp_path / "m", tmp_path / "clean", "--device", device)
    assert again["psnr"] == result["psnr"]
    scores = convoy.result("eval", tmp_path / "m", tmp_path / "pairs")
    assert scores["psnr"] > scores["baseline_psnr"] + 0.5
