"""Folders are classes only if nothing says otherwise, and masks' values only if they can be."""

import json

import numpy as np
import pytest
from data_sets import BRIEF, COUNT, mask, other, photo, rows, small, text, third, write


def matte(i):
    """A soft mask of the disc."""
    y, x = np.mgrid[:32, :32]
    return np.uint8(
        np.clip(7.5 - np.hypot(y - 8.1 - 5 * (i % 4), x - 8.3 - 15 * (i // 4)), 0, 3) * 85
    )


def drawing(i):
    return 255 * mask(50 + i)


def disc(i, level):
    """Noise, with a disc whose place depends on i."""
    y, x = np.mgrid[:32, :32]
    is_inside = np.hypot(y - 8 - 5 * (i % 4), x - 8 - 15 * (i // 4)) < 6
    grain = np.random.default_rng([i, level]).integers(0, 25, (32, 32, 3), np.uint8)
    return grain + np.uint8(np.where(is_inside, level, 100))[..., None]


def heat(i):
    """The same disc, under a slope of levels that the first picture lacks."""
    slope = np.linspace(0, 100, 32, dtype=np.uint8)[:: 1 - 2 * (i % 2), None, None]
    return disc(i, 50) + slope


def under_a_lamp(channel):
    """One scene, in which only the light changes."""

    def make(i):
        pixels = photo(100 * channel + i) // 16
        pixels[8:24, 8:24, channel] += np.uint8(40 + 25 * (i * (3 + 2 * channel) % COUNT))
        return pixels

    return make


TWO = {"a/x{i}.png": photo, "b/y{i}.png": other}
BOXES = json.dumps({"images": [{"file_name": "x1.png"}], "annotations": [{"bbox": [1, 2, 3, 4]}]})
NAMES = [f"{letter}{i}.png" for letter in "xy" for i in range(COUNT)]
SAME_LABELS = json.dumps({"annotations": [{"class": int(n > "y"), "file": n} for n in NAMES]})
PARTS = json.dumps({"train": NAMES[2:], "val": NAMES[:2]})
DOUBTFUL = {
    "roles": ({"image/{i}.png": photo, "label/{i}.png": other}, "label/0.png seems to be the"),
    "roles without pairs": ({"rgb/a{i}.png": photo, "gt/{code}.png": other}, "named like the"),
    "plain masks": ({"eyes/{i}_left.png": photo, "veins/v{i}.png": mask}, "v0.png seems to be"),
    "soft masks": ({"a/{i}.png": lambda i: disc(i, 200), "b/{i}.png": matte}, "b/0.png seems"),
    "masks as JPEG": ({"a/{i}.jpg": photo, "b/{i}.jpg": lambda i: 255 * mask(i)}, "b/0.jpg seems"),
    "masks by addition": ({**TWO, "a/x{i}_L.png": mask}, "x0_L.png seems to be"),
    "masks by format": ({**TWO, "a/x{i}.tif": mask}, "x0.tif seems to be"),
    "copies": ({"big/{i}.png": photo, "little/{i}x2.png": small}, "seem to hold pairs"),
    "copies inside": ({**TWO, "a/big/{i}.png": photo, "a/little/{i}.png": small}, "hold pairs"),
    "the same files": ({"{code}/before.png": photo, "{code}/after.png": other}, "one sample each"),
    "no class's name": ({"images/{code}.png": photo, "extra/{i}.png": other}, "of any class"),
    "rare names": (
        {"day/{code}.png": lambda i: disc(i, 200), "heat/{code}.png": heat},
        "seem to hold pairs",
    ),
    "many pictures in no class": ({**TWO, "z{i}.png": third}, "in no class"),
    "other answers in JSON": (
        {**TWO, "ages.json": text(json.dumps({f"x{i}.png": 20.5 + i for i in range(COUNT)}))},
        "ages.json lists the pictures with answers",
    ),
    "parts": ({"query/{i}.png": photo, "gallery/{i}.png": other}, "named like parts"),
    "inner parts": ({**TWO, "a/train/{i}.png": photo, "a/test/{i}.png": other}, "inside a class"),
    "divisions": ({"fold1/{i}.png": photo, "fold2/{i}.png": other}, "only to divide"),
    "points in text": ({**TWO, "a/x{i}.txt": text("0 .5 .#")}, "x0.txt seems to annotate"),
    "boxes in XML": ({**TWO, "xml/x{i}.xml": text("<a><bndbox/></a>")}, "x0.xml seems to"),
    "boxes in one file": ({**TWO, "all.json": text(BOXES)}, "all.json seems to annotate"),
    "other answers": (
        {**TWO, "sick.csv": rows(lambda i: f"x{i},{i % 2}", "id,sick\n")},
        "sick.csv lists the pictures with answers",
    ),
    "a table of its own": ({**TWO, "iris.csv": text("1.5,2\n" * 150)}, "iris.csv may be the data"),
}
CLEAN = {
    "numbered alike": {"a/IMG_10{i}.jpg": photo, "b/IMG_10{i}.jpg": other},
    "named for a role": {"mask/{i}.png": photo, "no_mask/{i}.png": other},
    "kinds of picture": {"real_images/{i}.png": photo, "fake_images/{i}.png": other},
    "named like parts": {"bus/x{i}.png": photo, "train/{i}.png": other, "test_tube/1.png": photo},
    "parts of a page": {"image/{i}.png": photo, "table/{i}.png": other, "text/1.png": other},
    "numbered classes": {"class_1/{i}.png": photo, "class_2/{i}.png": other},
    "drawings": {"a/{i}.png": mask, "b/{i}.png": lambda i: mask(50 + i)},
    "photographs and drawings": {
        "a/{i}.png": lambda i: np.random.default_rng(i).integers(0, 256, (32, 32, 3), np.uint8),
        "b/{i}.png": drawing,
    },
    "one scene": {"red/{i}.png": under_a_lamp(0), "green/{i}.png": under_a_lamp(1)},
    "the same names by chance": {"a/{code}.png": photo, "b/{code}.png": other},
    "people and cars": {"ann/{i}.png": photo, "bob/{i}.png": other, "ford_gt/{i}.png": third},
    "places": {**TWO, "c/z.png": photo, "train/1.png": other, "gallery/g{i}.png": third},
    "a few views": {f"{who}/{view}.png": photo for who in "abc" for view in ("front", "side")},
    "credits": {**TWO, "LICENSE.txt": rows(lambda i: f"a/x{i}.png CC-BY by {'AB'[i % 2]}")},
    "checksums": {**TWO, "sums.txt": rows(lambda i: f"f{i}e0 a/x{i}.png")},
    "sizes": {**TWO, "all.csv": rows(lambda i: f"x{i},{32 + i % 2},32", "name,width,height\n")},
    "the classes' numbers": {
        "a/{i}.png": photo,
        "b/1{i}.png": other,
        "labels.txt": text("0 a\n1 b\n"),
    },
    "the same labels in JSON": {**TWO, "annotations.json": text(SAME_LABELS)},
    "parts in JSON": {**TWO, "parts.json": text(PARTS)},
    "captions in JSON": {**TWO, "a/x{i}.json": text('{"caption": "# objects and shapes"}')},
    "statistics": {**TWO, "mean.npz": text("PK")},
    "augmented": {**TWO, "a/x{i}_flip.png": lambda i: photo(i)[:, ::-1]},
    "captions": {**TWO, "a/x{i}.txt": text("# boxes on a shelf"), "b/y{i}.xmp": text("<regions>")},
    "the same labels": {**TWO, "all.csv": rows(lambda i: f"x{i}.png,0,{i}\ny{i}.png,1,{i}")},
    "a list of parts": {**TWO, "split.txt": rows(lambda i: f"a/x{i}.png {['val', 'test'][i % 2]}")},
}


@pytest.mark.parametrize(("files", "cause"), DOUBTFUL.values(), ids=DOUBTFUL)
def test_folders_that_may_be_no_classes_are_refused(convoy, files, cause, tmp_path):
    data, flags = write(tmp_path / "data", files), ("-o", tmp_path / "m", *BRIEF)
    refused = convoy.refusal("train", data, *flags, status=2)
    assert cause in refused
    assert "--task classify" in refused
    assert cause in convoy.text("info", data)


def test_the_task_settles_that_folders_are_classes(convoy, tmp_path):
    data, path = write(tmp_path / "data", DOUBTFUL["roles"][0]), tmp_path / "m"
    convoy.text("train", data, "-o", path, "--task", "classify", *BRIEF)
    assert [row["name"] for row in convoy.result("eval", path, data)["classes"]] == [
        "image",
        "label",
    ]


@pytest.mark.parametrize("files", CLEAN.values(), ids=CLEAN)
def test_classes_that_resemble_other_layouts_raise_no_doubt(convoy, files, tmp_path):
    found = convoy.result("info", write(tmp_path / "data", files))
    assert (found["layout"], found["warnings"]) == ("class folders", [])


def test_a_task_without_labels_takes_any_folders_but_no_masks(convoy, tmp_path):
    data = write(tmp_path / "data", {**TWO, "a/x{i}.txt": text("1 2 3 4")})
    flags = ("-o", tmp_path / "m", "--noise", 5, *BRIEF)
    convoy.text("train", data, *flags)
    assert convoy.result("eval", tmp_path / "m", data, "--split", "all")["samples"] == 2 * COUNT
    write(data, {"a/x{i}_mask.png": mask, "b/y{i}_mask.png": mask})
    convoy.text("train", data, *flags)
    assert convoy.result("eval", tmp_path / "m", data, "--split", "all")["samples"] == 2 * COUNT
    unnamed = write(tmp_path / "unnamed", {**TWO, "a/x{i}_L.png": mask})
    assert "x0_L.png seems" in convoy.refusal("train", unnamed, *flags)


def test_a_class_without_masks_is_not_passed_over(convoy, tmp_path):
    data = write(tmp_path / "data", {**TWO, "a/x{i}_mask.png": mask})
    assert "y0.png: no mask" in convoy.refusal("train", data, "-o", tmp_path / "m", *BRIEF)


@pytest.mark.parametrize("name", ["cover.png", "demo.tga"])
def test_a_picture_beside_the_classes_is_left_out(convoy, name, tmp_path):
    data = write(tmp_path / "data", {**TWO, name: photo})
    done = convoy.run("train", data, "-o", tmp_path / "m", *BRIEF)
    assert done.returncode == 0
    assert name in done.stderr


def write_masks(root, make):
    return write(root, {"images/{i}.png": photo, "masks/{i}.png": make})


def test_void_is_ignored_unless_the_user_says_otherwise(convoy, tmp_path):
    data = write_masks(
        tmp_path / "data", lambda i: np.pad(mask(i)[2:], ((2, 0), (0, 0)), constant_values=255)
    )
    for name, flags, classes in (("m", (), 2), ("n", ("--ignore", "none"), 3)):
        done = convoy.run("train", data, "-o", tmp_path / name, *flags, *BRIEF)
        assert ("255 is taken for void" in done.stderr) == (classes == 2)
        assert len(convoy.result("eval", tmp_path / name, data)["classes"]) == classes
    convoy.text("train", data, "-o", tmp_path / "on", "--model", tmp_path / "n", *BRIEF)
    assert len(convoy.result("eval", tmp_path / "on", data)["classes"]) == 3


def numbered_squares(i):
    squares = np.zeros(16, np.uint8)
    squares[np.random.default_rng(i).permutation(16)[: 2 + i]] = np.arange(1, 3 + i)
    return np.kron(squares.reshape(4, 4), np.pad(np.ones((6, 6), np.uint8), 1))


def squares_numbered_throughout(i):
    squares = numbered_squares(1)
    return np.where(squares > 0, squares + 3 * i, 0).astype(np.uint8)


@pytest.mark.parametrize("make", [numbered_squares, squares_numbered_throughout])
def test_masks_that_number_objects_are_refused(convoy, make, tmp_path):
    data = write_masks(tmp_path / "data", make)
    flags = ("train", data, "-o", tmp_path / "m", *BRIEF)
    assert "number their objects" in convoy.refusal(*flags, status=2)
    assert "number their objects" in convoy.text("info", data)
    convoy.text(*flags, "--ignore", "none")


def test_parts_must_write_their_classes_alike(convoy, tmp_path):
    write_masks(tmp_path / "data/train", mask)
    files = {"images/{i}.png": lambda i: 255 - photo(i), "masks/{i}.png": lambda i: 255 * mask(i)}
    write(tmp_path / "data/val", files)
    refused = convoy.refusal("train", tmp_path / "data", "-o", tmp_path / "m", *BRIEF)
    assert "another value in place of" in refused
