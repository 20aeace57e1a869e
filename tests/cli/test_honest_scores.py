"""A score counts nothing that the model trained on, nor a copy of it."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from picture_files import save
from task_data import write_task

QUICK = ("--steps", 2, "--device", "cpu")


class Pictures:
    """Writes sample number n as noise that is the same wherever it is written."""

    def write(self, path, numbers):
        shutil.rmtree(path, ignore_errors=True)
        for place, number in enumerate(numbers):
            pixels = np.random.default_rng(number).integers(0, 256, (6, 6), np.uint8)
            save(pixels, path / "ab"[number % 2] / f"{place}.{['png', 'bmp'][place % 3 == 0]}")
        return path


class Rows:
    def write(self, path, numbers):
        path = path.with_suffix(".csv")
        path.parent.mkdir(exist_ok=True)
        lines = ["id,u,v,w,label"]
        for place, number in enumerate(numbers):
            u, v, w = np.random.default_rng(number).normal(size=3).round(3)
            lines.append(f"{place},{u},{v},{w},{'ab'[number % 2]}")
        path.write_text("\n".join(lines))
        return path


@pytest.fixture(params=[Pictures, Rows])
def write(request):
    return request.param().write


def test_copies_stay_together(convoy, write, tmp_path):
    data = write(tmp_path / "data", [*range(100)] * 3)
    assert convoy.result("train", data, "-o", tmp_path / "m", *QUICK)["samples"] == 30
    once = write(tmp_path / "once", range(100))
    assert convoy.result("eval", tmp_path / "m", once)["samples"] == 10


def test_the_held_out_samples_are_found_in_changed_data(convoy, write, tmp_path):
    model = tmp_path / "m"
    run = convoy.result("train", write(tmp_path / "data", range(100)), "-o", model, *QUICK)
    convoy.text("export", model, "-o", tmp_path / "m.onnx")
    for file in model, tmp_path / "m.onnx":
        scored = convoy.result("eval", file, write(tmp_path / "data", range(99, -1, -1)))
        assert (scored["split"], scored["samples"]) == ("val", 10)
        assert scored["loss"] == pytest.approx(run["loss"], rel=1e-4)
    grown = write(tmp_path / "data", [200, *range(100)])
    scored = convoy.result("eval", model, grown)
    assert (scored["samples"], scored["copies"]) in [(10, 91), (11, 90)]
    assert convoy.result("eval", model, grown, "--split", "all")["samples"] == 101
    fresh = convoy.result("eval", model, write(tmp_path / "fresh", range(500, 700)))
    assert (fresh["samples"], fresh["copies"]) == (200, 0)


def test_copies_in_a_given_part_are_left_out_and_counted(convoy, write, tmp_path):
    data, model = tmp_path / "data", tmp_path / "m"
    train = write(data / "train", range(40))
    write(data / "val", range(38, 60))
    run = convoy.result("train", data, "-o", model, *QUICK)
    assert (run["samples"], run["copies"]) == (20, 2)
    scored = convoy.result("eval", model, data)
    assert scored == {key: run[key] for key in scored}
    write(data / "val", range(35, 60))
    assert convoy.result("eval", model, data)["copies"] == 5
    assert "has trained on every sample" in convoy.refusal("eval", model, train)
    assert convoy.result("eval", model, train, "--split", "train")["samples"] == 40


def test_a_part_of_copies_alone_gives_way_to_a_hold_out(convoy, write, tmp_path):
    data = write(tmp_path / "data", range(40))
    assert convoy.result("train", data, "--val", data, "-o", tmp_path / "m", *QUICK)["samples"] == 4


@pytest.mark.parametrize("flag", ["--model", "--weights"])
def test_what_a_starting_model_has_seen_is_not_held_out(convoy, write, flag, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    seen = write(tmp_path / "seen", range(100))
    convoy.text(
        "train", seen, "--val", write(tmp_path / "checked", range(500, 510)), "-o", first, *QUICK
    )
    command = (flag, first, "-o", second, *QUICK)
    assert "has trained on all the samples" in convoy.refusal("train", seen, *command)
    more = write(tmp_path / "more", [*range(100), *range(500, 504)])
    assert convoy.result("train", more, *command)["samples"] == 4
    assert "has trained on every sample" in convoy.refusal("eval", second, seen)
    of_one_class = write(tmp_path / "more", [*range(100), 500, 502])
    assert "every sample of b" in convoy.refusal("train", of_one_class, *command)


def test_rows_of_few_values_are_no_copies(convoy, tmp_path):
    for name, seed in ("data", 0), ("fresh", 1):
        cells = np.random.default_rng(seed).choice(3, (600, 3), p=[0.8, 0.15, 0.05])
        lines = [f"k{a},{b},{c},{'xy'[int(a > b)]}" for a, b, c in cells]
        (tmp_path / f"{name}.csv").write_text("\n".join(["a,b,c,label", *lines]))
    run = convoy.result("train", tmp_path / "data.csv", "-o", tmp_path / "m", *QUICK)
    assert run["samples"] == 60
    assert convoy.result("eval", tmp_path / "m", tmp_path / "data.csv")["samples"] == 60
    assert convoy.result("eval", tmp_path / "m", tmp_path / "fresh.csv")["samples"] == 600


def test_rows_whose_targets_differ_are_observations_of_their_own(convoy, tmp_path):
    def write_sales(name, seed, count):
        random = np.random.default_rng(seed)
        cells = zip(random.integers(30, size=count), random.integers(7, size=count), strict=True)
        lines = [f"p{p},{p * 3},{p % 11},{day},{p + random.normal():.4f}" for p, day in cells]
        (tmp_path / name).write_text("\n".join(["product,price,shelf,day,sold", *lines]))
        return tmp_path / name

    data, model = write_sales("data.csv", 0, 1000), tmp_path / "m"
    assert convoy.result("train", data, "-o", model, *QUICK)["samples"] == 100
    assert convoy.result("eval", model, write_sales("fresh.csv", 1, 200))["samples"] == 200
    data.write_text(data.read_text() + "\np1,3,1,0,1.5")
    assert convoy.result("eval", model, data)["samples"] == 101


def test_an_oversampled_class_of_few_values_is_not_learnt_by_heart(convoy, tmp_path):
    cells = np.random.default_rng(0).integers(4, size=(600, 5))
    lines = [",".join(f"k{cell}" for cell in row) for row in cells]
    rows = [f"{line},usual" for line in lines[60:]] + [f"{line},rare" for line in lines[:60]] * 9
    (tmp_path / "t.csv").write_text("\n".join(["a,b,c,d,e,label", *rows]))
    run = convoy.result("train", tmp_path / "t.csv", "-o", tmp_path / "m", "--device", "cpu")
    assert run["balanced_accuracy"] < 0.7


@pytest.mark.parametrize("task", ["classify", "regress"])
def test_format_1_finds_its_hold_out_or_refuses(convoy, task, tmp_path):
    model = Path(__file__).parents[1] / f"fixtures/format-1/{task}.safetensors"
    data, _ = write_task(task, tmp_path)
    assert convoy.result("eval", model, data)["split"] == "val"
    if task == "classify":
        save(np.zeros((12, 12), np.uint8), data / "top/new.png")
    else:
        data.write_text(data.read_text() + "\n1,x,2")
    assert "its format cannot tell which" in convoy.refusal("eval", model, data)
