"""What `predict` and `export` make of a detector."""

import csv
import json
import shutil
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
from doc_examples import examples
from numpy.testing import assert_allclose
from picture_files import load, save
from PIL import Image
from programs import run
from task_data import TAGS, boxed_picture, write_task

ON_CPU = ("--device", "cpu", "--threads", 1)
BLANK = np.full((48, 64, 3), 45, np.uint8)


@pytest.fixture(scope="module")
def detector(convoy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("detector")
    data, flags = write_task("detect", folder)
    convoy.text("train", data, "-o", folder / "m", *flags, "--steps", 500)
    return folder / "m"


@pytest.fixture
def predict(convoy, detector):
    """The boxes of each picture, in JSON."""
    return lambda *arguments: convoy.rows("predict", detector, *arguments, *ON_CPU)


@pytest.fixture
def photos(tmp_path):
    """Two pictures with objects, of which one is in a subfolder, and one without."""
    folder = tmp_path / "new/images"
    save(boxed_picture(1001, 96, 128)[0], folder / "a.png")
    save(BLANK, folder / "blank.png")
    save(boxed_picture(1002)[0], folder / "more/b.png")
    return folder


def iou(a, b):
    common = np.prod(np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0))
    return common / (sum((c[2] - c[0]) * (c[3] - c[1]) for c in (a, b)) - common)


def matches(row, truths):
    """For each true box, how many of those found are like it."""
    return [
        sum(one["label"] == TAGS[label] and iou(one["box"], box) > 0.5 for one in row["boxes"])
        for label, *box in truths
    ]


def numbers_of(boxes):
    return [[*one["box"], one["score"], TAGS.index(one["label"])] for one in boxes]


def test_boxes_are_in_the_upright_pictures_own_pixels(predict, tmp_path):
    picture, truths = boxed_picture(1000, 150, 200)
    exif = Image.Exif()
    exif[0x0112] = 6
    save(np.rot90(picture), tmp_path / "turned.png", exif=exif)
    plain, turned = predict(save(picture, tmp_path / "plain.png"), tmp_path / "turned.png")
    assert matches(plain, truths) == [1, 1]
    assert (turned["width"], turned["height"]) == (200, 150)
    assert_allclose(numbers_of(turned["boxes"]), numbers_of(plain["boxes"]), atol=1e-3)


def test_the_threshold_only_cuts_the_list_short(convoy, detector, predict, photos):
    (every,) = predict(photos / "a.png", "--threshold", 0)
    scores = [one["score"] for one in every["boxes"]]
    assert scores == sorted(scores, reverse=True)
    assert 0.001 <= scores[-1] < 0.1 < scores[0]
    own = dict(zip(TAGS, convoy.result("info", detector)["thresholds"], strict=True))
    for flags, least in [((), own), (("--threshold", 0.1), dict.fromkeys(TAGS, 0.1))]:
        (row,) = predict(photos / "a.png", *flags)
        assert row["boxes"] == [b for b in every["boxes"] if b["score"] >= least[b["label"]]]


def test_text_and_csv_have_every_box_and_every_picture(convoy, detector, predict, photos, tmp_path):
    rows = predict(photos)
    assert [bool(row["boxes"]) for row in rows] == [True, False, True]
    expected = [(row, one) for row in rows for one in row["boxes"] or [None]]
    lines = convoy.text("predict", detector, photos, *ON_CPU).splitlines()
    for _ in range(2):
        convoy.text("predict", detector, photos, "-o", tmp_path / "boxes.csv", *ON_CPU)
    header, *table = csv.reader((tmp_path / "boxes.csv").read_text().splitlines())
    assert ",".join(header) == "filename,width,height,class,xmin,ymin,xmax,ymax,score"
    for (row, one), line, cells in zip(expected, lines, table, strict=True):
        assert cells[:3] == [row["input"], str(row["width"]), str(row["height"])]
        if one is None:
            assert (line, cells[3:]) == (row["input"] + "\t(no boxes)", [""] * 6)
            continue
        name, label, _, *box = line.split("\t")
        assert (name, label, cells[3]) == (row["input"], one["label"], one["label"])
        assert_allclose(np.float64(box), one["box"], atol=0.051)
        assert_allclose(np.float64(cells[4:]), [*one["box"], one["score"]], atol=0.0051)


def test_names_stay_text_in_a_spreadsheet(convoy, detector, photos):
    (photos / "names.txt").write_text("=a\n@b\n+c")
    names = ("--classes", photos / "names.txt")
    table = convoy.text("predict", detector, photos / "a.png", "-o", "/dev/stdout", *names, *ON_CPU)
    assert {row["class"][0] for row in csv.DictReader(table.splitlines())} == {"'"}


@pytest.mark.parametrize("output", [("boxes.csv",), ("labels", "--format", "yolo")])
def test_what_it_writes_is_read_back_as_labels(convoy, detector, photos, output):
    for number in range(2000, 2010):
        save(boxed_picture(number)[0], photos / f"{number}.png")
    convoy.text("predict", detector, photos, "-o", photos.parent / output[0], *output[1:], *ON_CPU)
    scores = convoy.result("eval", detector, photos.parent, "--split", "all", *ON_CPU)
    assert (scores["samples"], scores["map"]) == (13, pytest.approx(1))


def test_yolo_labels_mirror_the_pictures(predict, photos):
    labels = photos.parent / "labels"
    written = predict(photos, "--format", "yolo", "-o", labels)
    names = ["a.txt", "blank.txt", "more/b.txt"]
    assert [row["output"] for row in written] == [str(labels / name) for name in names]
    assert (labels / "classes.txt").read_text().splitlines() == TAGS
    for row, name in zip(predict(photos), names, strict=True):
        lines = (labels / name).read_text().splitlines()
        for one, line in zip(row["boxes"], lines, strict=True):
            label, *shares = line.split()
            centre, sides = np.float64(shares).reshape(2, 2) * [row["width"], row["height"]]
            assert TAGS[int(label)] == one["label"]
            assert_allclose([*centre - sides / 2, *centre + sides / 2], one["box"], atol=1e-3)


@pytest.mark.parametrize(("name", "text"), [("more/b.txt", ""), ("classes.txt", "cat\n")])
def test_no_label_file_is_replaced_unless_forced(convoy, detector, photos, name, text):
    labels = photos.parent / "labels"
    (labels / "more").mkdir(parents=True)
    (labels / name).write_text(text)
    command = ("predict", detector, photos, "--format", "yolo", "-o", labels, *ON_CPU)
    assert f"{name} exists" in convoy.refusal(*command, "--draw", labels, status=2)
    assert [path.read_text() for path in labels.rglob("*.*")] == [text]
    convoy.text(*command, "--force")
    assert (labels / name).read_text() != text
    assert "a.txt exists" in convoy.refusal(*command, status=2)


def test_further_pictures_join_labels_of_the_same_classes(predict, photos):
    for name in ("a.png", "blank.png"):
        predict(photos / name, "--format", "yolo", "-o", photos)
    assert sorted(path.stem for path in photos.glob("*.txt")) == ["a", "blank", "classes"]


@pytest.mark.parametrize("kind", ["yolo", "coco"])
def test_an_unreadable_picture_leaves_no_labels_unless_skipped(convoy, detector, photos, kind):
    (photos / "z.png").write_bytes((photos / "a.png").read_bytes()[:200])
    output = photos.parent / "out"
    command = ("predict", detector, photos, "--format", kind, "-o", output, *ON_CPU)
    assert "z.png" in convoy.refusal(*command)
    assert not output.exists()
    assert "1 picture" in convoy.run(*command, "--skip-bad").stderr
    assert output.exists()
    assert not (output / "z.txt").exists()


def write_annotations(path, images):
    path.parent.mkdir(exist_ok=True)
    listing = {
        "images": [{"id": number, "file_name": name} for name, number in images.items()],
        "annotations": [],
        "categories": [{"id": 30 - 10 * k, "name": name} for k, name in enumerate(TAGS)],
    }
    path.write_text(json.dumps(listing))
    return path


@pytest.mark.parametrize("given", ["annotations/instances.json", "images", "."])
def test_coco_results_have_the_ids_of_the_annotations(predict, convoy, detector, photos, given):
    ids = {"a.png": 77, "blank.png": 5, "more/b.png": "bee"}
    write_annotations(photos.parent / "annotations/instances.json", ids)
    text = convoy.text("predict", detector, photos.parent / given, "--format", "coco", *ON_CPU)
    rows = zip(predict(photos), ids.values(), strict=True)
    expected = [(number, one) for row, number in rows for one in row["boxes"]]
    for entry, (number, one) in zip(json.loads(text), expected, strict=True):
        left, top, width, height = entry["bbox"]
        assert entry["image_id"] == number
        assert entry["category_id"] == 30 - 10 * TAGS.index(one["label"])
        assert entry["score"] == pytest.approx(one["score"])
        assert_allclose([left, top, left + width, top + height], one["box"], atol=2e-3)


def test_coco_ids_without_annotations_are_numeric_names_or_places(convoy, detector, photos):
    def ids_of(*inputs):
        text = convoy.text("predict", detector, *inputs, "--format", "coco", *ON_CPU)
        return {entry["image_id"] for entry in json.loads(text)}

    assert ids_of(photos) == {1, 3}
    assert ids_of(photos / "blank.png") == set()
    assert ids_of(shutil.copy(photos / "a.png", photos / "000139.png")) == {139}


def test_coco_results_hold_no_id_that_is_unknown_or_shared(convoy, detector, photos):
    write_annotations(photos / "first.json", {"a.png": 1})
    command = ("predict", detector, photos, "--format", "coco", *ON_CPU)
    done = convoy.run(*command)
    assert "leave out 2 pictures" in done.stderr
    assert {entry["input"] for entry in json.loads(done.stdout)} == {str(photos / "a.png")}
    write_annotations(photos / "more/second.json", {"b.png": 1})
    assert "both have the id 1" in convoy.refusal(*command, status=2)


def test_coco_results_replace_nothing_unforced_and_never_annotations(convoy, detector, photos):
    annotations = write_annotations(photos / "all.json", {"a.png": 1})
    command = ("predict", detector, photos / "a.png", "--format", "coco", *ON_CPU, "-o")
    assert "would replace an input" in convoy.refusal(*command, annotations, "--force", status=2)
    convoy.text(*command, photos / "results.json")
    assert "--force" in convoy.refusal(*command, photos / "results.json", status=2)
    convoy.text(*command, photos / "results.json", "--force")


def test_a_drawing_has_each_box_in_its_colour_and_a_caption(predict, tmp_path):
    picture = boxed_picture(1000, 400, 400)[0]
    for _ in range(2):
        (row,) = predict(save(picture, tmp_path / "a.png"), "--draw", tmp_path / "drawn")
    drawn = load(row["drawing"])
    assert drawn.shape == picture.shape
    colours = {}
    for one in row["boxes"]:
        left, top, right, bottom = map(int, one["box"])
        middle = (top + bottom) // 2
        colours[one["label"]] = tuple(drawn[middle, max(left - 1, 0)])
        assert max(colours[one["label"]]) == 255
        assert (drawn[middle, left + 5 : right - 5] == picture[middle, left + 5 : right - 5]).all()
    assert len(set(colours.values())) == len(colours) > 0
    is_ink = (drawn.min(2) > 200) | (drawn.max(2) == 0)
    assert is_ink.sum() > 30 * len(row["boxes"])


def test_a_tiny_picture_is_enlarged_and_a_crowded_one_gets_a_legend(predict, tmp_path):
    drawn = ("--draw", tmp_path / "drawn")
    (row,) = predict(save(BLANK, tmp_path / "tiny.png"), *drawn)
    assert load(row["drawing"]).shape == (240, 320, 3)
    (row,) = predict(save(mosaic(8)[0], tmp_path / "crowd.png"), *drawn, "--tile", 64)
    assert len(row["boxes"]) > 100
    assert load(row["drawing"]).shape[0] > 512


def mosaic(count):
    """A large picture of `count` by `count` small ones, and its boxes."""
    picture, truths = np.zeros((64 * count, 64 * count, 3), np.uint8), []
    for number, (y, x) in enumerate(64 * np.argwhere(np.ones((count, count)))):
        picture[y : y + 64, x : x + 64], boxes = boxed_picture(3000 + number)
        truths += np.add(boxes, [0, x, y, x, y]).tolist()
    return picture, truths


def test_tiles_find_each_small_object_once(predict, tmp_path):
    picture, truths = mosaic(6)
    path = save(picture, tmp_path / "large.png")
    (whole,), (tiled,) = predict(path), predict(path, "--tile", 64)
    assert sum(matches(whole, truths)) < 0.2 * len(truths)
    assert matches(tiled, truths).count(1) > 0.85 * len(truths)
    assert len(tiled["boxes"]) < 1.15 * len(truths)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--tile", 1), "--tile is at least 8"),
        (("--size", 100), "multiples of 32"),
        (("--top", 2), "--top is only for"),
        (("--format", "yolo"), "needs -o FOLDER"),
        (("-o", "boxes.png"), "--draw FOLDER draws them"),
    ],
)
def test_flags_that_do_not_suit_it_are_refused(convoy, detector, photos, flags, message):
    assert message in convoy.refusal("predict", detector, photos, *flags, *ON_CPU, status=2)


def test_only_a_detector_writes_labels(convoy, model, photos):
    assert "find boxes" in convoy.refusal("predict", model, photos, "--format", "coco", status=2)


def test_it_takes_another_size_and_can_be_timed(convoy, detector, predict, tmp_path):
    parts = [boxed_picture(number) for number in (1003, 1004)]
    path = save(np.concatenate([picture for picture, _ in parts]), tmp_path / "tall.png")
    (row,) = predict(path, "--size", "128x64")
    assert matches(row, parts[0][1]) == [1, 1]
    for flags in (("--infer",), ("--batch", 2)):
        assert convoy.result("bench", detector, *flags, *ON_CPU)["step_ms"] > 0


@pytest.mark.unsanitized
def test_python_takes_pixels_a_threshold_and_tiles(detector, predict, tmp_path):
    program = """
import json, sys, convoy, numpy as np
from PIL import Image
model = convoy.load(sys.argv[1], device="cpu", threshold=0.05, tile=64)
bgr = np.array(Image.open(sys.argv[2]))[..., ::-1]
boxes = model.predict(bgr, order="bgr").boxes
print(json.dumps([[*one.box, one.score, one.class_index] for one in boxes]))
"""
    path = save(mosaic(2)[0], tmp_path / "large.png")
    (row,) = predict(path, "--threshold", 0.05, "--tile", 64)
    printed = run(sys.executable, "-c", program, detector, path, OMP_NUM_THREADS=1)
    assert json.loads(printed) == numbers_of(row["boxes"])


@pytest.mark.parametrize("flags", [(), ("--threshold", 0), ("--precision", "f16")])
def test_the_export_gives_the_same_boxes_in_onnx_runtime(convoy, detector, tmp_path, flags):
    path = tmp_path / "m.onnx"
    convoy.text("export", detector, "-o", path, *flags)
    onnx.checker.check_model(path, full_check=True)
    pictures = [boxed_picture(1005)[0], np.full((64, 64, 3), 45, np.uint8), boxed_picture(1006)[0]]
    files = [save(picture, tmp_path / f"{i}.png") for i, picture in enumerate(pictures)]
    rows = convoy.rows("predict", path, *files, *ON_CPU)
    expected = [[i, *box] for i, row in enumerate(rows) for box in numbers_of(row["boxes"])]
    x = np.float32(pictures).transpose(0, 3, 1, 2) / 255
    (found,) = onnxruntime.InferenceSession(path).run(None, {"input": x})
    assert len(found) >= 4
    assert_allclose(found, expected, rtol=1e-4, atol=1e-4)


def test_the_manual_brings_exported_boxes_back(convoy, detector, predict, photos, tmp_path):
    convoy.text("export", detector, "-o", tmp_path / "model.onnx")
    framing, boxes = examples("onnx-export.md", "python")
    text = framing.partition("(probabilities,)")[0] + boxes
    example = {}
    exec(text.replace("model.onnx", str(tmp_path / "model.onnx")), example)
    for row in predict(photos):
        found = list(example["boxes_in"](row["input"]))
        assert [label for label, _, _ in found] == [one["label"] for one in row["boxes"]]
        for (_, _, box), one in zip(found, row["boxes"], strict=True):
            assert_allclose(box, one["box"], atol=0.1)
