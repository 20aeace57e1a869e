import os
import pty
import subprocess
from pathlib import Path

import numpy as np
import pytest
from idx_files import idx_bytes, pictures_and_labels, write_part
from safetensors.numpy import load_file, save_file
from task_data import TASKS

QUICK = ("--steps", 4, "--batch", 16, "--device", "cpu")
RECIPES = sorted((Path(__file__).parents[2] / "recipes").glob("*.toml"))
OF_OTHER_TASKS = {*TASKS, "realistic", "real-photos"} - {"classify"}


def same_weights(a, b):
    first, second = load_file(a), load_file(b)
    return first.keys() == second.keys() and all((first[k] == second[k]).all() for k in first)


def test_fashion_mnist_is_learnt_and_scored_alike_everywhere(
    convoy, fashion_mnist, device, tmp_path
):
    path = tmp_path / "m.safetensors"
    trained = convoy.result("train", fashion_mnist, "-o", path, "--steps", 400, "--device", device)
    assert trained["accuracy"] > 0.87
    assert (trained["split"], trained["samples"], trained["steps"]) == ("test", 10000, 400)
    scored = convoy.result("eval", path, fashion_mnist, "--device", device)
    assert scored == {key: trained[key] for key in scored}
    on_cpu = convoy.result("eval", path, fashion_mnist, "--device", "cpu")
    assert on_cpu["accuracy"] == pytest.approx(trained["accuracy"], abs=0.002)


def test_the_bare_command_says_what_it_picked(convoy, data, tmp_path):
    done = convoy.run("train", data, "-o", tmp_path / "m")
    assert done.returncode == 0
    assert "270 grey pictures of 12x12 in 3 classes" in done.stderr
    assert "101 of test to score on, and 30 held out to choose the weights" in done.stderr
    assert "network  small" in done.stderr
    assert "600 steps in batches of 128" in done.stderr
    assert "epoch 300/300" in done.stderr
    assert done.stdout.startswith("accuracy")
    assert os.listdir(tmp_path) == ["m"]
    assert convoy.run("train", data, "-o", tmp_path / "m", "--quiet", *QUICK).stderr == ""


def test_a_terminal_gets_a_bar(convoy, data, tmp_path):
    ours, theirs = pty.openpty()
    command = [convoy.program, "train", data, "-o", tmp_path / "m", *map(str, QUICK)]
    subprocess.run(command, stderr=theirs, stdout=subprocess.DEVNULL, check=True)
    os.close(theirs)
    shown = b""
    while b"wrote" not in shown:
        shown += os.read(ours, 4096)
    os.close(ours)
    assert b"\r[###" in shown
    assert b"steps/s" in shown


def test_the_stored_recipe_repeats_the_run(convoy, data, device, tmp_path):
    first, second, recipe = tmp_path / "a", tmp_path / "b", tmp_path / "r.toml"
    settings = ("--seed", 7, "--lr", 0.003, "--size", "10x14", "--steps", 5, "--deterministic")
    residual = next(path for path in RECIPES if path.stem == "residual")
    convoy.text("train", data, "-o", first, "--recipe", residual, *settings, "--device", device)
    recipe.write_text(convoy.text("info", first, "--recipe"))
    convoy.text("train", data, "-o", second, "--recipe", recipe, "--device", device)
    assert first.read_bytes() == second.read_bytes()
    convoy.text("train", data, "-o", second, "--recipe", recipe, "--device", device, "--seed", 8)
    assert not same_weights(first, second)


@pytest.mark.parametrize(
    "recipe",
    [
        path
        for path in RECIPES
        if path.stem.removeprefix("backbone-").removesuffix("-realistic") not in OF_OTHER_TASKS
    ],
    ids=lambda path: path.stem,
)
def test_every_shipped_classifier_trains(convoy, data, recipe, tmp_path):
    result = convoy.result(
        "train", data, "-o", tmp_path / "m", "--recipe", recipe, "--size", 28, *QUICK
    )
    assert result["steps"] == 4


def test_another_optimizer_does_not_inherit_a_networks_rate(convoy, data, tmp_path):
    convoy.text("train", data, "-o", tmp_path / "m", "--optimizer", "adam", *QUICK)
    assert "lr = 0.002\n" in convoy.text("info", tmp_path / "m", "--recipe")


def test_packed_and_unpacked_files_are_the_same_data(convoy, data, tmp_path):
    write_part(tmp_path / "plain", "train", 300, packed=False)
    write_part(tmp_path / "plain", "valid", 101, packed=False)
    convoy.text("train", data, "-o", tmp_path / "a", *QUICK)
    assert (
        convoy.result("train", tmp_path / "plain", "-o", tmp_path / "b", *QUICK)["split"] == "val"
    )
    assert same_weights(tmp_path / "a", tmp_path / "b")


def test_colour_pictures_train(convoy, tmp_path):
    pictures, labels = pictures_and_labels(60)
    (tmp_path / "images.idx").write_bytes(
        idx_bytes(np.stack([pictures, pictures // 2, ~pictures], -1))
    )
    (tmp_path / "labels.idx").write_bytes(idx_bytes(labels))
    convoy.text("train", tmp_path, "-o", tmp_path / "m", *QUICK)
    mean = pictures.mean() / 255
    assert convoy.result("info", tmp_path / "m")["mean"] == pytest.approx(
        [mean, mean / 2, 1 - mean], abs=0.01
    )


def test_eval_finds_the_samples_that_were_held_out(convoy, data, tmp_path):
    folder, path = tmp_path / "whole", tmp_path / "m"
    write_part(folder, "train", 90)
    trained = convoy.result("train", folder, "-o", path, "--split-seed", 3, *QUICK)
    assert [row["count"] for row in trained["classes"]] == [3, 3, 3]
    scored = convoy.result("eval", path, folder, "--device", "cpu")
    assert (scored["split"], scored["loss"]) == ("val", trained["loss"])
    assert convoy.result("eval", path, folder, "--split", "train")["samples"] == 81
    assert convoy.result("eval", path, folder, "--split", "all")["samples"] == 90
    assert convoy.result("eval", path, data)["split"] == "test"
    assert convoy.result("train", data, "-o", path, "--val", folder, *QUICK)["samples"] == 90
    assert convoy.result("train", data, "-o", path, "--val-fraction", 0.2, *QUICK)["samples"] == 60


def test_a_model_is_plain_safetensors_under_pytorchs_names(model):
    tensors = load_file(model)
    assert tensors["4.weight"].shape == (64, 32, 3, 3)
    assert tensors["5.running_var"].shape == (64,)
    assert tensors["11.weight"].shape == (3, 128)


def test_training_goes_on_from_a_model_or_from_weights(convoy, data, model, tmp_path):
    before = load_file(model)
    save_file(before, tmp_path / "weights")
    for start in (("--model", model), ("--weights", tmp_path / "weights")):
        convoy.text("train", data, "-o", tmp_path / "m", *start, "--freeze", 5, *QUICK)
        after = load_file(tmp_path / "m")
        changed = {name for name in before if (before[name] != after[name]).any()}
        assert changed == {"9.weight", "9.bias", "11.weight", "11.bias"}


def test_divergence_leaves_the_earlier_model(convoy, data, tmp_path):
    convoy.text("train", data, "-o", tmp_path / "m", *QUICK)
    earlier = (tmp_path / "m").read_bytes()
    message = convoy.refusal(
        "train", data, "-o", tmp_path / "m", "--lr", 1e9, "--steps", 60, "--quiet"
    )
    assert "training diverged" in message
    assert (tmp_path / "m").read_bytes() == earlier
    # One such step leaves the weights finite, and shows only in the scores.
    for name in "m", "new":
        message = convoy.refusal(
            "train", data, "-o", tmp_path / name, "--lr", 1e12, "--steps", 1, "--quiet"
        )
        assert "scores are not finite" in message
    assert os.listdir(tmp_path) == ["m"]
    assert (tmp_path / "m").read_bytes() == earlier


def test_info_describes_data_and_models(convoy, data, model):
    parts = convoy.rows("info", data)
    assert [(part["split"], [row["count"] for row in part["classes"]]) for part in parts] == [
        ("train", [100, 100, 100]),
        ("test", [34, 34, 33]),
    ]
    described = convoy.result("info", model)
    assert described["input"] == [1, 12, 12]
    assert described["nodes"][0] == {"layer": "0", "op": "conv2d", "shape": [32, 12, 12]}
    assert "top, =middle, bottom" in convoy.text("info", model)


def test_bench_reports_a_step_and_its_kernels(convoy, device):
    result = convoy.result("bench", "lenet", "--batch", 4, "--profile", "--device", device)
    assert {"workload", "device", "step_ms", "first_step_s", "peak_mib"} <= result.keys()
    assert "conv2d_weight_grad at layer 0" in [kernel["node"] for kernel in result["kernels"]]
    inference = convoy.result(
        "bench", "lenet", "--batch", 4, "--profile", "--infer", "--device", device
    )
    assert not any("grad" in kernel["node"] for kernel in inference["kernels"])


def test_bench_takes_a_model_and_an_onnx_file(convoy, model, device, tmp_path):
    convoy.text("export", model, "-o", tmp_path / "m.onnx")
    for file in (model, tmp_path / "m.onnx"):
        options = ("bench", file, "--batch", 4, "--profile", "--device", device)
        training, inference = convoy.result(*options), convoy.result(*options, "--infer")
        assert training["batch"] == inference["batch"] == 4
        assert "sgd" in [kernel["node"] for kernel in training["kernels"]]
        assert 0 < len(inference["kernels"]) < len(training["kernels"]) / 2
    assert "--size" in convoy.refusal("bench", "lenet", "--size", 32, status=2)
    assert "no such file" in convoy.refusal("bench", tmp_path / "none.onnx", status=2)


def test_bench_holds_each_operator_and_kernel_against_its_floor(convoy, device):
    rows = convoy.rows("bench", "operators", "--batch", 1, "--infer", "--device", device)
    assert {"batch_norm_relu", "median_3x3", "group_norm"} <= {row["workload"] for row in rows}
    assert all(row["floor_ms"] > 0 for row in rows)
    result = convoy.result("bench", "pixel_shuffle", "--batch", 1, "--profile", "--device", device)
    assert [kernel["node"] for kernel in result["kernels"]] == ["pixel_shuffle", "pixel_unshuffle"]
    assert all(kernel["floor_ms"] > 0 for kernel in result["kernels"])


def test_scoring_in_bfloat16_is_for_a_gpu_and_changes_little(convoy, model, data, device):
    scoring = ("eval", model, data, "--device", device)
    if device == "cpu":
        assert "does not compute in bf16" in convoy.refusal(
            *scoring, "--precision", "bf16", status=2
        )
        return
    exact, narrow = convoy.result(*scoring), convoy.result(*scoring, "--precision", "bf16")
    assert narrow["loss"] != exact["loss"]
    assert narrow["loss"] == pytest.approx(exact["loss"], rel=0.05, abs=1e-3)


def test_a_part_may_be_named_anywhere_in_a_files_name(convoy, tmp_path):
    for part, count in (("train", 40), ("test", 10)):
        pictures, labels = pictures_and_labels(count)
        (tmp_path / f"images-{part}-idx3-ubyte").write_bytes(idx_bytes(pictures))
        (tmp_path / f"labels-{part}-idx1-ubyte").write_bytes(idx_bytes(labels))
    found = [(row["split"], row["samples"]) for row in convoy.rows("info", tmp_path)]
    assert found == [("train", 40), ("test", 10)]
    assert convoy.result("info", tmp_path / "images-train-idx3-ubyte")["samples"] == 40
    (tmp_path / "images-train.idx3-ubyte").write_bytes(b"")
    assert "claim to be the same data" in convoy.refusal("info", tmp_path)


def test_training_samples_are_never_passed_off_as_held_out(convoy, data, tmp_path):
    folder, first, second = tmp_path / "whole", tmp_path / "a", tmp_path / "b"
    write_part(folder, "train", 90)
    convoy.text("train", folder, "-o", first, "--split-seed", 1, "--val-fraction", 0.3, *QUICK)
    go_on = ("train", folder, "-o", second, "--model", first, *QUICK)
    assert convoy.result(*go_on)["samples"] == 27
    assert convoy.result(*go_on, "--split-seed", 2)["samples"] == 9
    assert convoy.result("eval", second, folder, "--split", "val")["samples"] == 9
    convoy.text("train", folder, "-o", first, "--val", data, *QUICK)
    assert "has trained on every sample" in convoy.refusal("eval", first, folder)


def test_a_replaced_model_keeps_its_permissions(convoy, data, tmp_path):
    (tmp_path / "m").touch(0o600)
    convoy.text("train", data, "-o", tmp_path / "m", *QUICK)
    assert (tmp_path / "m").stat().st_mode & 0o777 == 0o600


def test_odd_values_survive_the_model_file(convoy, data, tmp_path):
    recipe = tmp_path / "r.toml"
    recipe.write_text(
        'classes = ["a\\u007f", "b\\n", "c\\\\"]\n'
        'layers = [{type = "batch_norm", epsilon = inf}, {type = "linear"}]'
    )
    convoy.text("train", data, "-o", tmp_path / "a", "--recipe", recipe, *QUICK)
    recipe.write_text(convoy.text("info", tmp_path / "a", "--recipe"))
    convoy.text("train", data, "-o", tmp_path / "b", "--recipe", recipe, "--device", "cpu")
    assert convoy.result("info", tmp_path / "b")["classes"] == ["a\x7f", "b\n", "c\\"]


@pytest.mark.parametrize("optimizer", ["sgd", "adam", "adamw", "adagrad", "rmsprop", "muon"])
def test_each_optimizer_learns_within_its_limits(convoy, data, optimizer, tmp_path):
    recipe = tmp_path / "r.toml"
    recipe.write_text(
        'layers = [{type = "linear"}]\nbatch = 20\nlr = 0.02\nepochs = 5\n'
        "weight_clip = 0.0625\nmax_gradient_norm = 5\naverage_decay = 0.9"
    )
    result = convoy.result(
        "train", data, "-o", tmp_path / "m", "--recipe", recipe, "--optimizer", optimizer
    )
    assert result["accuracy"] == 1
    assert np.abs(load_file(tmp_path / "m")["0.weight"]).max() <= 0.0625 * (1 + 1e-6)


@pytest.mark.parametrize("workload", ["espcn", "resnet18"])
def test_bench_runs_the_larger_workloads(convoy, workload, device):
    assert (
        convoy.result("bench", workload, "--batch", 1, "--infer", "--device", device)["step_ms"] > 0
    )


def test_a_final_activation_chooses_the_loss(convoy, data, tmp_path):
    def first_loss(ending):
        recipe = tmp_path / "r.toml"
        recipe.write_text(
            f'layers = [{{type = "zeros"}}, {{type = "linear", bias = false}}{ending}]'
        )
        done = convoy.run("train", data, "-o", tmp_path / "m", "--recipe", recipe, "--steps", 1)
        assert convoy.result("info", tmp_path / "m")["nodes"][-1]["op"] == "matmul"
        return float(done.stderr.split("loss ")[1].split()[0])

    assert first_loss(', {type = "softmax"}') == pytest.approx(np.log(3), abs=1e-4)
    assert first_loss(', {type = "logistic_output"}') == pytest.approx(3 * np.log(2), abs=1e-4)


@pytest.mark.parametrize("text", ["a\nb c\nd", "a \r\n \r\n\tb c\r\nd\r\n  ", "\ufeffa\rb c\rd\r"])
def test_class_names_are_read_however_their_lines_are_typed(convoy, data, text, tmp_path):
    (tmp_path / "names").write_bytes(text.encode())
    convoy.text("train", data, "-o", tmp_path / "m", *QUICK, "--classes", tmp_path / "names")
    assert convoy.result("info", tmp_path / "m")["classes"] == ["a", "b c", "d"]


def test_class_names_that_do_not_suit_the_data_are_noticed(convoy, data, tmp_path):
    names = tmp_path / "names"
    train = ("train", data, "-o", tmp_path / "m", *QUICK, "--classes", names)
    for text, cause in [(" \n", "has no names"), ("a,b,c", "one on each line")]:
        names.write_text(text)
        assert cause in convoy.refusal(*train, status=2)
    names.write_text("heading\na\nb\nc")
    assert "no training sample is of the named classes c\n" in convoy.run(*train).stderr
