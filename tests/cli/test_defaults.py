"""What a run chooses by itself does not spoil its model."""

import signal
import subprocess
import time

import numpy as np
import pytest
import tomllib
from picture_files import save
from safetensors.numpy import load_file
from task_data import write_task

CPU = ("--device", "cpu")
Y, X = np.mgrid[:32, :32]


def settings_of(convoy, data, model, *flags):
    convoy.text("train", data, "-o", model, *CPU, *flags)
    return tomllib.loads(convoy.text("info", model, "--recipe"))


def write_noisy_table(path, seed, count):
    random = np.random.default_rng(seed)
    inputs = random.normal(size=(count, 8))
    rows = np.c_[inputs, 0.2 * inputs[:, 0] + random.normal(size=count)]
    path.parent.mkdir(exist_ok=True)
    np.savetxt(path, rows, "%.3f", ",", header="a,b,c,d,e,f,g,h,y", comments="")
    return path


def drawn(random, shape):
    return (shape * 180 + random.integers(0, 40, shape.shape)).astype(np.uint8)


def test_probabilities_follow_the_data_unless_balance_is_asked_for(convoy, tmp_path):
    inputs = np.random.default_rng(0).normal(size=2000)
    lines = [f"{x:.4f},{'rare' if i % 20 == 0 else 'usual'}" for i, x in enumerate(inputs)]
    (tmp_path / "t.csv").write_text("\n".join(["x,label", *lines]))
    (tmp_path / "balanced.toml").write_text("balance = true\nkeep_best = false")

    def share_of_rare(*flags):
        convoy.text("train", tmp_path / "t.csv", "-o", tmp_path / "m", *CPU, *flags)
        rows = convoy.rows("predict", tmp_path / "m", tmp_path / "t.csv")
        return np.mean([row["probabilities"][0] for row in rows])

    assert share_of_rare() == pytest.approx(0.05, abs=0.02)
    assert share_of_rare("--recipe", tmp_path / "balanced.toml") > 0.35


def test_an_overfitted_run_ends_with_its_best_weights(convoy, device, tmp_path):
    data, model = tmp_path / "data", tmp_path / "m"
    for seed, part in enumerate(["train", "val", "test"]):
        write_noisy_table(data / f"{part}.csv", seed, 300)
    run = convoy.result("train", data, "-o", model, "--device", device)
    assert run["kept_step"] < run["steps"] / 2
    assert run["test"]["rmse"] < 1.05 * run["test"]["baseline_rmse"]
    scored = convoy.result("eval", model, data, "--split", "test", "--device", device)
    assert scored == run["test"]

    (tmp_path / "last.toml").write_text("keep_best = false")
    last = convoy.result("train", data, "-o", model, "--recipe", tmp_path / "last.toml")
    assert last["kept_step"] == last["steps"]
    assert last["rmse"] > 1.1 * last["baseline_rmse"]


def test_a_test_part_chooses_nothing(convoy, tmp_path):
    data = write_noisy_table(tmp_path / "data/train.csv", 0, 300).parent
    for seed in 1, 2:
        write_noisy_table(data / "test.csv", seed, 50 * seed)
        run = convoy.result("train", data, "-o", tmp_path / f"m{seed}", *CPU)
        assert (run["split"], run["samples"]) == ("test", 50 * seed)
        assert run["kept_step"] < run["steps"]
    np.testing.assert_equal(load_file(tmp_path / "m1"), load_file(tmp_path / "m2"))
    assert convoy.result("eval", tmp_path / "m2", data)["split"] == "test"
    assert convoy.result("eval", tmp_path / "m2", data, "--split", "val")["samples"] == 30


def test_a_handful_of_samples_chooses_nothing(convoy, tmp_path):
    data = write_noisy_table(tmp_path / "t.csv", 0, 40)
    assert convoy.result("train", data, "-o", tmp_path / "m", *CPU)["kept_step"] == 600


def test_a_short_run_holds_nothing_more_out(convoy, data, tmp_path):
    assert not settings_of(convoy, data, tmp_path / "m", "--epochs", 8)["keep_best"]
    assert convoy.result("eval", tmp_path / "m", data, "--split", "train")["samples"] == 300


def test_the_best_weights_outlast_a_checkpoint(convoy, tmp_path):
    data, log = write_noisy_table(tmp_path / "t.csv", 0, 200), tmp_path / "log"
    command = ["train", data, *CPU, "--steps", "3000", "--threads", "1", "-o"]
    whole = convoy.result(*command, tmp_path / "whole")
    with subprocess.Popen([convoy.program, *command, tmp_path / "m", "--log", log]) as run:
        while run.poll() is None and not (log.exists() and log.read_text().count("\n") > 200):
            time.sleep(0.002)
        run.send_signal(signal.SIGTERM)
    assert convoy.result(*command, tmp_path / "m", "--resume")["kept_step"] == whole["kept_step"]
    assert whole["kept_step"] < 400
    np.testing.assert_equal(load_file(tmp_path / "m"), load_file(tmp_path / "whole"))


def square(x, y):
    return (abs(X - x) <= 3) & (abs(Y - y) <= 3)


def arrow(x, y):
    return (x - 6 < X) & (abs(Y - y) < (x + 6 - X) / 2)


MASKS = {  # from three numbers of 8 to 23, and whether mirroring keeps their meaning
    "left_and_right": (lambda a, b, c: square(a // 2, b) + 2 * square(31 - a // 2, c), False),
    "only_the_left": (lambda a, b, c: square(7, b) - 1 * square(24, c), False),
    "directions": (lambda a, b, c: 2 * arrow(a, b)[:, ::-1] if c % 2 else 1 * arrow(a, b), False),
    "anywhere": (lambda a, b, c: 1 * square(a, b), True),
    "always_on_the_left": (lambda a, b, c: 1 * arrow(a // 2 + 2, b), True),
}


@pytest.mark.parametrize("name", MASKS)
def test_masks_are_mirrored_where_that_keeps_their_meaning(convoy, name, tmp_path):
    mask_of, may_mirror = MASKS[name]
    random = np.random.default_rng(0)
    for i in range(40):
        mask = mask_of(*random.integers(8, 24, 3))
        save(drawn(random, mask != 0), tmp_path / f"data/images/{i}.png")
        save(mask.clip(0).astype(np.uint8), tmp_path / f"data/masks/{i}.png")
    chosen = settings_of(convoy, tmp_path / "data", tmp_path / "m", "--steps", 1)
    assert chosen["augment"]["flip"] == may_mirror


CLASSES = {  # from the class and two numbers of 12 to 19, and what would spoil them
    "directions": (lambda k, a, b: arrow(a, b)[:, :: 1 - 2 * k], {"flip"}),
    "small_directions": (
        lambda k, a, b: np.roll(arrow(16, 16)[:, :: 1 - 2 * k], (3 * a, 3 * b), (0, 1)),
        {"flip"},
    ),
    "sizes": (lambda k, a, b: np.hypot(X - a, Y - b) < 6 + 1.5 * k, {"crop"}),
    "places": (lambda k, a, b: abs(X - 15.5 - k) < 4, {"shift"}),
    "stripes": (lambda k, a, b: ([X, Y][k] + a) % 16 < 8, set()),
}


@pytest.mark.parametrize("name", CLASSES)
def test_a_classifier_gets_only_what_keeps_its_classes(convoy, name, tmp_path):
    shape_of, harmful = CLASSES[name]
    random = np.random.default_rng(0)
    data, first = tmp_path / "data", tmp_path / "first"
    for i in range(120):
        save(drawn(random, shape_of(i % 2, *random.integers(12, 20, 2))), data / f"{i % 2}/{i}.png")
    fresh = settings_of(convoy, data, first, "--model", "speednet", "--steps", 1)["augment"]
    tuned = settings_of(convoy, data, tmp_path / "m", "--model", first, "--steps", 1)["augment"]
    used = {"flip": fresh["flip"], "shift": fresh["shift"] > 0, "crop": tuned["crop"] < 1}
    assert not any(used[key] for key in harmful)
    assert all(used.values()) == (not harmful)


def test_a_regression_is_not_zoomed_unless_asked(convoy, data, model, tmp_path):
    flags = ("--model", model, "--task", "regress", "--steps", 1)
    assert settings_of(convoy, data, tmp_path / "m", *flags)["augment"]["crop"] == 1
    asked = settings_of(convoy, data, tmp_path / "m", *flags, "--recipe", "finetune")
    assert asked["augment"]["crop"] == 0.5


@pytest.mark.parametrize("residual", [False, True])
def test_the_input_joins_a_recipes_layers_only_if_asked(convoy, residual, tmp_path):
    data, flags = write_task("denoise", tmp_path)
    with (tmp_path / "recipe.toml").open("a") as recipe:
        recipe.write("\nresidual = true" * residual)
    convoy.text("train", data, "-o", tmp_path / "m", *flags, "--steps", 1)
    last = convoy.result("info", tmp_path / "m")["nodes"][-1]
    assert (last["layer"] == "3") != residual


@pytest.mark.parametrize("lost", [1, 20])
def test_lost_pictures_do_not_cost_a_streamed_run(convoy, device, lost, tmp_path):
    data, flags = write_task("classify", tmp_path / "task", device)
    with (tmp_path / "task/recipe.toml").open("a") as recipe:
        recipe.write("\ndata_memory = 0\nsteps = 1500")
    random = np.random.default_rng(0)
    for i in range(4):
        save(drawn(random, square(9, 9)), tmp_path / f"checked/top/{i}.png")
    log, files = tmp_path / "log", sorted(data.glob("*/*.png"))[:lost]
    command = ["train", data, "--val", tmp_path / "checked", "-o", tmp_path / "m", *flags]
    with subprocess.Popen([convoy.program, *command, "--log", log], stderr=subprocess.PIPE) as run:
        while run.poll() is None and not log.exists():
            time.sleep(0.002)
        for file in files:
            file.rename(file.with_suffix(".away"))
        messages = run.stderr.read().decode()
    assert "went missing during the run" in messages
    assert any(str(file) in messages for file in files)
    assert run.returncode == (0 if lost == 1 else 1)
    for file in files:
        file.with_suffix(".away").rename(file)
    assert convoy.result(*command, "--resume")["samples"] == 4


def test_a_frame_past_the_limit_is_refused(convoy, data, model, tmp_path):
    for command in ("train", data, "-o", tmp_path / "m"), ("eval", model, data):
        message = convoy.refusal(*command, "--size", "20000x20000", status=2)
        assert "more than 67108864 pixels" in message


DISCS = {  # the pictures' side, each class's radius and level, and what may change
    "one class": (96, [(9, 170)], {"zoom", "colour"}),
    "far apart": (96, [(4, 80), (16, 220)], {"zoom", "colour"}),
    "by size": (96, [(8, 170), (12, 170)], {"colour"}),
    "by size, and small": (240, [(4, 170), (6, 170)], {"colour"}),
    "by brightness": (96, [(9, 150), (9, 180)], {"zoom"}),
}


@pytest.mark.parametrize("name", DISCS)
def test_long_runs_zoom_and_jitter_masks_where_that_keeps_their_meaning(convoy, name, tmp_path):
    side, classes, allowed = DISCS[name]
    random, (y, x) = np.random.default_rng(0), np.mgrid[:side, :side]
    for i in range(40):
        mask = np.zeros((side, side), np.uint8)
        for corner in np.ndindex(side // 48, side // 48):
            row, column = 48 * np.array(corner) + random.integers(17, 31, 2)
            label = random.integers(len(classes))
            mask[np.hypot(y - row, x - column) < classes[label][0]] = label + 1
        picture = np.array([20] + [level for _, level in classes])[mask] + random.integers(
            0, 20, mask.shape
        )
        save(picture.astype(np.uint8), tmp_path / f"data/images/{i}.png")
        save(mask, tmp_path / f"data/masks/{i}.png")
    (tmp_path / "r.toml").write_text(
        'layers = [{ type = "conv2d", kernel = 1 }]\nkeep_best = false'
    )
    flags = ("--recipe", tmp_path / "r.toml", "--size", side, "--batch", 4, "--steps", 140)
    augment = settings_of(convoy, tmp_path / "data", tmp_path / "m", *flags)["augment"]
    used = {key for key in ("zoom", "colour") if augment.get(key)}
    assert used == allowed
