"""Outlines from COCO, LabelMe and YOLO become masks."""

import json

import pytest
from data_sets import BRIEF, COUNT, classes_of, mask, other, parts_of, photo, text, write

# A leaf of 20x16 pixels has a spot of 4x4 on it.
LEAF, SPOT = [2, 4, 22, 4, 22, 20, 2, 20], [6, 8, 10, 8, 10, 12, 6, 12]
SPOT_RUNS = [6 * 32 + 8, *[4, 28] * 3, 4, 22 * 32 + 20]
PIXELS = {"background": COUNT * (1024 - 320), "leaf": COUNT * (320 - 16), "spot": COUNT * 16}
CATEGORIES = [{"id": 7, "name": "leaf"}, {"id": 3, "name": "spot"}, {"id": 9, "name": "unused"}]


def coco(spot=(SPOT,), change=lambda _: None, categories=CATEGORIES):
    objects = [
        {
            "id": 10 * i + category,
            "image_id": i,
            "category_id": category,
            "segmentation": shape,
            "bbox": [6, 8, 4, 4],
        }
        for i in range(COUNT)
        for category, shape in ((3, spot), (7, [LEAF]))
    ]
    images = [{"id": i, "file_name": f"{i}.png", "width": 32, "height": 32} for i in range(COUNT)]
    contents = {"annotations": objects, "images": images, "categories": categories}
    change(contents)
    return lambda _: json.dumps(contents)


def labelme(spot_type="polygon", spot=SPOT):
    shapes = [
        {
            "label": label,
            "points": list(zip(points[::2], points[1::2], strict=True)),
            "shape_type": kind,
        }
        for label, points, kind in (
            ("leaf", LEAF, "polygon"),
            ("spot", spot, spot_type),
            ("vein", [1, 1, 9, 9], "line"),
        )
    ]
    return lambda _: json.dumps({"shapes": shapes, "imageHeight": 32, "imageWidth": 32})


YOLO = "".join(
    f"{n} {' '.join(str(x / 32) for x in points)}\r\n" for n, points in ((1, SPOT), (0, LEAF))
)
SETS = {
    "COCO's polygons": {"images/{i}.png": photo, "all.json": coco()},
    "COCO's runs": {
        "{i}.png": photo,
        "_annotations.coco.json": coco({"size": [32, 32], "counts": SPOT_RUNS}),
    },
    "COCO's packed runs": {
        "{i}.png": photo,
        "a/b.json": coco({"size": [32, 32], "counts": "X64l000000he0"}),
    },
    "LabelMe": {"{i}.png": photo, "{i}.json": labelme()},
    "LabelMe's rectangles": {
        "img/{i}.png": photo,
        "json/{i}.json": labelme("rectangle", [10, 12, 6, 8]),
    },
    "YOLO": {
        "images/{i}.png": photo,
        "labels/{i}.txt": text(YOLO),
        "data.yaml": text("names: [leaf, 'spot'] \n"),
    },
    "YOLO without YAML": {
        "{i}.png": photo,
        "{i}.txt": text(YOLO),
        "classes.txt": text("leaf\nspot\n"),
    },
}


@pytest.mark.parametrize("files", SETS.values(), ids=SETS)
def test_outlines_become_masks_with_named_classes(convoy, files, tmp_path):
    data, model = write(tmp_path / "data", files), tmp_path / "m"
    assert convoy.result("train", data, "-o", model, *BRIEF)["task"] == "segment"
    assert classes_of(convoy.result("eval", model, data, "--split", "all")) == PIXELS


def test_parts_and_other_data_match_classes_by_name(convoy, tmp_path):
    files = {
        "train2017/{i}.png": photo,
        "annotations/instances_train2017.json": coco(),
        "val2017/{i}.png": other,
        "annotations/instances_val2017.json": coco(categories=CATEGORIES[::-1]),
    }
    model = tmp_path / "m"
    result = convoy.result("train", write(tmp_path / "data", files), "-o", model, *BRIEF)
    assert (result["split"], classes_of(result)) == ("val", PIXELS)
    more = write(tmp_path / "more", SETS["LabelMe"])
    assert classes_of(convoy.result("eval", model, more, "--split", "all")) == PIXELS


@pytest.mark.parametrize("name", ["leaf", "background"])
def test_a_class_can_be_ignored_by_name(convoy, name, tmp_path):
    data, model = write(tmp_path / "data", SETS["LabelMe"]), tmp_path / "m"
    convoy.text("train", data, "-o", model, "--ignore", name, *BRIEF)
    scored = classes_of(convoy.result("eval", model, data, "--split", "all"))
    assert scored == {own: pixels for own, pixels in PIXELS.items() if own != name}


def test_fine_tuning_keeps_the_head_for_the_same_classes_in_another_order(convoy, tmp_path):
    convoy.text("train", write(tmp_path / "a", SETS["LabelMe"]), "-o", tmp_path / "m", *BRIEF)
    data = write(tmp_path / "b", {"{i}.png": other, "all.json": coco(categories=CATEGORIES[::-1])})
    convoy.text("train", data, "-o", tmp_path / "n", "--model", tmp_path / "m", *BRIEF)
    assert convoy.result("info", tmp_path / "n")["classes"] == list(PIXELS)
    assert classes_of(convoy.result("eval", tmp_path / "n", data, "--split", "all")) == PIXELS


def test_outlines_are_not_scored_against_classes_without_their_names(convoy, tmp_path):
    masked = write(tmp_path / "a", {"images/{i}.png": other, "masks/{i}.png": mask})
    outlined, flags = write(tmp_path / "b", SETS["LabelMe"]), ("-o", tmp_path / "m", *BRIEF)
    assert "none of the outlines" in convoy.refusal("train", masked, "--val", outlined, *flags)
    convoy.text("train", masked, *flags)
    assert "none of the outlines" in convoy.refusal("eval", tmp_path / "m", outlined)


def test_an_object_with_only_a_box_is_not_scored(convoy, tmp_path):
    lines = YOLO + f"0 {28 / 32} {28 / 32} {4 / 32} {4 / 32}\n"
    data = write(tmp_path / "data", {**SETS["YOLO"], "labels/{i}.txt": text(lines)})
    assert classes_of(parts_of(convoy, data)["train"]) == PIXELS | {
        "background": PIXELS["background"] - 16 * COUNT
    }


def test_a_yolo_picture_without_a_file_is_background(convoy, tmp_path):
    data = write(tmp_path / "data", SETS["YOLO"])
    (data / "labels/3.txt").unlink()
    part = parts_of(convoy, data)["train"]
    assert (part["samples"], classes_of(part)["spot"]) == (COUNT, 16 * (COUNT - 1))


def first_object(**changes):
    return {"all.json": coco(change=lambda contents: contents["annotations"][2].update(changes))}


DAMAGED = {
    "odd polygon": (
        "COCO's polygons",
        first_object(segmentation=[SPOT[1:]]),
        "all.json[1.png]: annotation 13",
    ),
    "far corner": ("COCO's polygons", first_object(segmentation=[[1, 1, 5, 5, 900, 1]]), "x = 900"),
    "unknown category": (
        "COCO's polygons",
        first_object(category_id=4),
        "no category has the id 4",
    ),
    "unknown image": (
        "COCO's polygons",
        first_object(image_id=40),
        "annotation 13: no image has the id 40",
    ),
    "short runs": (
        "COCO's polygons",
        first_object(segmentation={"size": [32, 32], "counts": [3, 4]}),
        "7 pixels",
    ),
    "other size": (
        "COCO's polygons",
        {"all.json": coco(change=lambda c: c["images"][1].update(width=40))},
        "all.json[1.png] is 32x40",
    ),
    "no JSON": (
        "LabelMe",
        {"2.json": text('{"shapes": [{"points"')},
        "2.json: it is not valid JSON",
    ),
    "deep JSON": ("LabelMe", {"2.json": text('{"shapes":' + "[" * 99)}, "levels of nesting"),
    "two corners": ("LabelMe", {"2.json": labelme(spot=[1, 2, 3, 4])}, "2.json: shape 2"),
    "pixels in YOLO": ("YOLO", {"labels/2.txt": text(YOLO + "0 2 4 22 4 22 20")}, "2.txt: line 3"),
    "unnamed class": ("YOLO", {"labels/2.txt": text("5 0 0 1 0 1 1")}, "no name for its class 5"),
}


@pytest.mark.parametrize(("name", "files", "cause"), DAMAGED.values(), ids=DAMAGED)
def test_a_damaged_annotation_names_its_file_and_entry(convoy, name, files, cause, tmp_path):
    flags = ("train", write(tmp_path / "data", SETS[name] | files), "-o", tmp_path / "m", *BRIEF)
    assert cause in convoy.refusal(*flags)
    assert convoy.result(*flags, "--skip-bad")["skipped"] == 1


def test_lists_of_parts_hide_no_contradiction(convoy, tmp_path):
    lists = {"train.txt": text("0\n1\n2\n3\n4\n5\n"), "val.txt": text("6\n7\n")}
    data = write(tmp_path / "data", SETS["COCO's polygons"] | first_object(image_id=40) | lists)
    assert "no image has the id 40" in convoy.refusal("train", data, "-o", tmp_path / "m", *BRIEF)


def test_boxes_alone_are_no_masks(convoy, tmp_path):
    def drop_outlines(contents):
        for entry in contents["annotations"]:
            entry["segmentation"] = []

    data = write(
        tmp_path / "data", {"images/{i}.png": photo, "all.json": coco(change=drop_outlines)}
    )
    assert parts_of(convoy, data)["train"]["task"] == "detect"
    flags = ("-o", tmp_path / "m", "--task", "segment", *BRIEF)
    assert "does not suit the task segment" in convoy.refusal("train", data, *flags)
