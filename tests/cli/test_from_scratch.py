"""The starts, the optimizer and the regularizers of runs from scratch."""

import numpy as np
import pytest
import tomllib
from picture_files import blocks, save
from runs import Run
from safetensors.numpy import load_file
from task_data import write_task

LAYERS = """
layers = [
  { type = "conv2d", name = "first", channels = 30, kernel = 2 },
  { type = "gelu", name = "start" },
  { type = "conv2d", name = "same", channels = 30, kernel = 3, padding = 1 },
  { type = "add", with = "start" },
  { type = "conv2d", name = "wider", channels = 40, kernel = 3, stride = 2 },
  { type = "batch_norm" }, { type = "relu" }, { type = "linear" },
]
"""
EVERYTHING = """
optimizer = "muon"
batch = 20
stochastic_depth = 0.2
deterministic = true
init = { whiten = true, identity = true }
augment = { mixup = 0.2, lighting = 0.1, zoom = [0.9, 1.1], rotate = 5 }
"""


def recipe(folder, text):
    (folder / "r.toml").write_text(text)
    return "--recipe", folder / "r.toml"


def test_the_first_layer_whitens_and_stays_and_the_others_begin_as_the_identity(convoy, tmp_path):
    random = np.random.default_rng(0)
    pictures = np.stack([blocks(i) * 0.8 + random.uniform(0, 50, (32, 32, 3)) for i in range(60)])
    for i, picture in enumerate(pictures.astype(np.uint8)):
        save(picture, tmp_path / f"data/{i % 2}/{i}.png")
    text = "mean = [0.5]\ndeviation = [0.25]\ninit = { whiten = true, identity = true }\n" + LAYERS
    flags = (tmp_path / "data", "-o", tmp_path / "m", *recipe(tmp_path, text), "--steps", 3)
    convoy.text("train", *flags, "--lr", 1e-12)
    start = load_file(tmp_path / "m")

    windows = np.lib.stride_tricks.sliding_window_view(
        (pictures / 255 - 0.5) / 0.25, (2, 2), (1, 2)
    )
    filters = start["first.weight"].reshape(30, 12)
    assert np.cov(filters[:24:2] @ windows.reshape(-1, 12).T) == pytest.approx(np.eye(12), abs=0.1)
    assert filters[1:24:2] == pytest.approx(-filters[:24:2])
    identity = np.pad(np.eye(30)[..., None, None], [(0, 0), (0, 0), (1, 1), (1, 1)])
    for name in "same", "wider":
        assert start[f"{name}.weight"][:30] == pytest.approx(identity, abs=1e-9)
    assert start["wider.weight"][30:].std() > 0.01

    convoy.text("train", *flags, "--lr", 0.01)
    trained = load_file(tmp_path / "m")
    assert np.array_equal(trained["first.weight"], start["first.weight"])
    assert np.abs(trained["first.bias"] - start["first.bias"]).max() > 1e-3


def test_a_padded_first_layer_whitens_and_given_weights_do_not(convoy, data, tmp_path):
    text = "init.whiten = true\n" + LAYERS.replace(
        "kernel = 2", 'kernel = 3, padding = 1, border = "reflect"'
    )
    flags = (data, *recipe(tmp_path, text), "--steps", 2)
    convoy.text("train", *flags, "-o", tmp_path / "a")
    convoy.text("train", *flags, "-o", tmp_path / "b", "--weights", tmp_path / "a")
    whitened, trained = (load_file(tmp_path / name)["first.weight"] for name in "ab")
    assert np.array_equal(whitened[1:18:2], -whitened[:18:2])
    assert 0 < np.abs(trained - whitened).max() < 0.01


def test_a_run_with_all_of_them_learns_and_resumes_exactly(convoy, data, device, tmp_path):
    flags = (data, *recipe(tmp_path, EVERYTHING + LAYERS), "--steps", 150, "--device", device)
    whole, broken = (Run(convoy, tmp_path / name, *flags) for name in ("whole", "broken"))
    assert whole.finish()["accuracy"] == 1
    broken.interrupt()
    broken.finish("--resume")
    expected, found = load_file(whole.model), load_file(broken.model)
    assert all(np.array_equal(found[key], expected[key]) for key in expected)


@pytest.mark.parametrize("task", ["tag", "segment"])
def test_mixup_and_lighting_serve_other_targets(convoy, task, device, tmp_path):
    data, flags = write_task(task, tmp_path, device)
    network = (tmp_path / "recipe.toml").read_text()

    def final_loss(text):
        (tmp_path / "recipe.toml").write_text(f"{network}\n{text}")
        return convoy.result("train", data, "-o", tmp_path / "m", *flags, "--steps", 300)["loss"]

    plain, untrained = final_loss(""), final_loss("lr = 1e-9")
    mixed = final_loss("augment = { mixup = 0.2, lighting = 0.1 }")
    assert mixed != plain
    assert mixed < (plain + untrained) / 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('model = "small"\nstochastic_depth = 0.1', "needs a network with residual blocks"),
        ('model = "mlp"\ninit.whiten = true', "needs a network that begins with a convolution"),
        ("augment.zoom = [2, 1]", "takes the least and the most"),
        ("augment.zoom = [2]", "takes the least and the most"),
        ('layers = [{ type = "scale", factor = nan }]', "'factor' must be finite"),
        ('layers = [{ type = "scale", factor = 1e300 }]', "'factor' must be finite"),
        ("augment.mixup = 2", "must be from 0 to 1"),
        ("scale = 2\naugment.mixup = 0.2", "'augment.mixup' is only for"),
    ],
)
def test_what_cannot_apply_is_refused(convoy, data, text, message, tmp_path):
    flags = (data, "-o", tmp_path / "m", *recipe(tmp_path, text))
    assert message in convoy.refusal("train", *flags, status=2)


def test_a_misspelt_recipe_gets_a_suggestion(convoy, data, tmp_path):
    said = convoy.refusal("train", data, "-o", tmp_path / "m", "--recipe", "speedrn")
    assert "did you mean 'speedrun'" in said


def test_many_small_pictures_get_the_fast_recipe_unless_their_length_is_given(convoy, tmp_path):
    random = np.random.default_rng(0)
    labels = np.arange(1100) % 2
    pictures = random.integers(0, 100, (1100, 32, 32)) + 100 * labels[:, None, None]
    np.savez(tmp_path / "data.npz", x_train=pictures.astype(np.uint8), y_train=labels)

    def settings(*flags):
        common = ("-o", tmp_path / "m", "--weights", "none", "--batch", 20, "--device", "cpu")
        convoy.text("train", tmp_path / "data.npz", *common, *flags)
        return tomllib.loads(convoy.text("info", tmp_path / "m", "--recipe"))

    timed = settings("--time", 1)
    assert (timed["model"], timed["optimizer"], timed["init"]["whiten"]) == (
        "speednet",
        "muon",
        True,
    )
    assert "mixup" not in timed["augment"]
    assert settings("--steps", 2)["model"] == "small"
