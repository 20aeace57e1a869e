"""Anomalies: which pictures train, where the threshold lies, and what is drawn."""

import json
import shutil

import numpy as np
import pytest
from picture_files import load, save
from task_data import woven_picture, write_inspected

FLAGS = ("--model", "resnet18", "--size", 64, "--device", "cpu")


@pytest.fixture(scope="module")
def trained(convoy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("anomalies")
    data, model = write_inspected(folder / "data", good=120), folder / "m.safetensors"
    return data, model, convoy.result("train", data, "-o", model, *FLAGS)


def parts_of(convoy, data, *flags):
    return {
        part["split"]: (part["task"], {c["name"]: c["count"] for c in part.get("classes", ())})
        for part in convoy.rows("info", data, *flags)
    }


def test_good_pictures_alone_pick_the_task_and_the_scores_follow_from_the_answers(convoy, trained):
    data, model, result = trained
    rows = convoy.rows("predict", model, data / "test", "--threshold", 0)
    good, spots = ([r["score"] for r in rows if f"/{k}/" in r["input"]] for k in ("good", "spot"))
    assert result["task"] == "anomaly"
    assert result["auroc"] == np.greater.outer(spots, good).mean() == 1
    assert result["pixel_auroc"] > 0.9
    assert result["recall"] == np.mean(np.array(spots) > result["threshold"]) == 1
    assert all(row["anomalous"] for row in rows)


def test_few_new_good_pictures_are_flagged(convoy, trained, tmp_path):
    _, model, result = trained
    for number in range(200):
        save(woven_picture(1000 + number)[0], tmp_path / f"{number}.png")
    rows = convoy.rows("predict", model, tmp_path)
    assert [row["anomalous"] for row in rows] == [
        row["score"] > result["threshold"] for row in rows
    ]
    assert sum(row["anomalous"] for row in rows) <= 14
    assert result["threshold"] < 1.5 * max(row["score"] for row in rows)


def test_defective_pictures_change_nothing_of_the_model(convoy, trained, tmp_path):
    data, model, _ = trained
    shutil.copytree(data / "train", tmp_path / "data/train")
    shutil.copytree(data / "test/good", tmp_path / "data/test/good")
    shutil.copytree(data / "test/spot", tmp_path / "data/train/spot")
    convoy.result("train", tmp_path / "data", "--task", "anomaly", "-o", tmp_path / "m", *FLAGS)
    assert convoy.rows("predict", tmp_path / "m", data / "test") == convoy.rows(
        "predict", model, data / "test"
    )


def test_the_heat_map_lies_on_the_defect(convoy, trained, tmp_path):
    picture, mask = (np.kron(x, np.ones((4, 4), np.uint8)) for x in woven_picture(5000, True))
    save(picture, tmp_path / "spot.png")
    (row,) = convoy.rows("predict", trained[1], tmp_path / "spot.png", "--draw", tmp_path / "drawn")
    drawn = load(row["drawing"])[:256, :256].astype(int)
    reddest = np.unravel_index((drawn[..., 0] - drawn[..., 1]).argmax(), mask.shape)
    assert np.abs(np.argwhere(mask) - reddest).max(1).min() <= 16


def test_any_folder_serves_when_the_task_is_given(convoy, tmp_path):
    for number in range(20):
        save(woven_picture(number)[0], tmp_path / f"loose/{number}.png")
        save(woven_picture(number)[0], tmp_path / f"days/{number % 2}/{number}.png")
        save(
            woven_picture(number, number < 5)[0],
            tmp_path / f"sorted/{'not ok' if number < 5 else 'OK'}/{number}.png",
        )
    for name in ("loose", "days"):
        assert parts_of(convoy, tmp_path / name, "--task", "anomaly") == {
            "train": ("anomaly", {"good": 20})
        }
    assert parts_of(convoy, tmp_path / "sorted")["train"][0] == "classify"
    assert parts_of(convoy, tmp_path / "sorted", "--task", "anomaly") == {
        "train": ("anomaly", {"good": 12}),
        "test": ("anomaly", {"good": 3, "not ok": 5}),
    }
    result = convoy.result(
        "train", tmp_path / "loose", "--task", "anomaly", "-o", tmp_path / "m", *FLAGS
    )
    assert "auroc" not in result
    assert result["false_alarms"] == 0


def test_without_weights_it_is_refused_and_writes_nothing(convoy, trained, tmp_path):
    assert "resnet18.a1_in1k" in convoy.refusal("train", trained[0], "-o", tmp_path / "m")
    assert not list(tmp_path.iterdir())


def test_the_log_has_its_one_pass(convoy, trained, tmp_path):
    result = convoy.result(
        "train", trained[0], "-o", tmp_path / "m", "--log", tmp_path / "log", *FLAGS
    )
    assert json.loads((tmp_path / "log").read_text())["auroc"] == result["auroc"]


def test_good_pictures_alone_serve_to_quantize_it(convoy, trained, tmp_path):
    data, model, _ = trained
    shutil.copytree(data / "train", tmp_path / "good" / "train")
    result = convoy.result("quantize", model, tmp_path / "good", "-o", tmp_path / "q")
    exact = result["float"]
    assert result["int8_layers"] > 0
    moved = result["threshold"] - exact["threshold"]
    assert moved == pytest.approx(result["loss"] - exact["loss"], abs=1e-5)
    assert convoy.result("eval", tmp_path / "q", data)["auroc"] == 1
