"""What `predict` writes, and tables like it, as the data of another command."""

import numpy as np
from doc_examples import ROOT
from picture_files import save
from task_data import boxed_picture

DETECTOR = ROOT / "tests/fixtures/format-2/detect.safetensors"


def write_table(folder, rows, pictures="pictures"):
    for number in range(12):
        save(boxed_picture(number)[0], folder / f"{pictures}/{number}.png")
    lines = [f"{pictures}/{number}.png,5,5,40,{30 + number},{label}" for number, label in rows]
    (folder / "boxes.csv").write_text("\n".join(["image,xmin,ymin,xmax,ymax,label", *lines]))
    return folder / "boxes.csv"


def test_one_box_a_picture_classifies_with_a_hint_and_several_detect(convoy, tmp_path):
    rows = [(number, "ab"[number % 2]) for number in range(12)]
    for data in (write_table(tmp_path, rows), tmp_path):
        part = convoy.result("info", data)
        assert part["task"] == "classify"
        assert "--task detect" in " ".join(part["warnings"])
    for data in (write_table(tmp_path, [*rows, (0, "a")]), tmp_path):
        assert convoy.result("info", data)["task"] == "detect"


def test_pictures_that_a_table_does_not_list_are_no_part_of_it(convoy, tmp_path):
    table = write_table(tmp_path, [(number // 2, "red") for number in range(24)])
    save(np.zeros((64, 64, 3), np.uint8), tmp_path / "test/1.png")
    assert convoy.result("eval", DETECTOR, table, "--split", "all")["samples"] == 12
    assert [part["split"] for part in convoy.rows("info", table)] == ["train"]


def test_a_table_of_boxes_without_its_pictures_is_no_table_of_numbers(convoy, tmp_path):
    table = write_table(tmp_path, [(number // 2, "red") for number in range(24)])
    (tmp_path / "out").mkdir()
    moved = table.rename(tmp_path / "out/boxes.csv")
    for flags in ((), ("--task", "detect")):
        message = convoy.refusal("train", moved, "-o", tmp_path / "m", *flags, status=2)
        assert "--inputs" in message
    assert convoy.result("info", moved, "--target", "ymax")["task"] in ("regress", "classify")


def test_a_class_loses_the_apostrophe_that_guards_it(convoy, tmp_path):
    names = ["'-", "'=a", "'tis"]
    table = write_table(tmp_path, [(number // 2, names[number % 3]) for number in range(24)])
    classes = convoy.result("info", table)["classes"]
    assert {one["name"] for one in classes} == {"-", "=a", "'tis"}


def test_no_drawing_is_written_among_its_inputs(convoy, tmp_path):
    picture = save(boxed_picture(0)[0], tmp_path / "images/0.jpg")
    for inputs in (picture, picture.parent):
        message = convoy.refusal("predict", DETECTOR, inputs, "--draw", picture.parent, status=2)
        assert "among the inputs" in message
    assert list(picture.parent.iterdir()) == [picture]
    assert ".npy" in convoy.refusal(
        "predict", DETECTOR, picture, "-o", tmp_path / "a.npy", status=2
    )
