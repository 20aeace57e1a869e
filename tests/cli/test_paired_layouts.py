"""Masks and target pictures are found by their roles, and paired by their names."""

import numpy as np
import pytest
from data_sets import (
    BRIEF,
    COUNT,
    classes_of,
    mask,
    other,
    parts_of,
    photo,
    rows,
    sizes_of,
    small,
    text,
    third,
    write,
)

PIXELS = dict(
    zip("01", np.bincount(np.ravel([mask(i) for i in range(COUNT)])).tolist(), strict=True)
)


def other_mask(i):
    return mask(100 + i)


def in_colour(i):
    return np.uint8([[0, 90, 0], [200, 0, 0]])[mask(i)]


def numbered_objects(i):
    return mask(i) * np.uint8(1 + np.arange(32) // 4)


def blank(_):
    return np.zeros((32, 32), np.uint8)


ONE = {"train": COUNT}
TWO = {"train": COUNT, "val": COUNT}
MASKED = {
    "singular": ({"image/{i}.png": photo, "label/{i}.png": mask}, ONE),
    "ground truth": ({"data/rgb/{code}.png": photo, "data/ground_truth/{code}.tif": mask}, ONE),
    "a suffix beside": ({"{i}_sat.png": photo, "{i}_mask.png": mask}, ONE),
    "a prefix beside": ({"img_{i}.png": photo, "seg_{i}.png": mask}, ONE),
    "other zeros": ({"images/{i}.png": photo, "masks/00{i}.png": mask}, ONE),
    "other starts": ({"01/t00{i}.png": photo, "01_GT/SEG/man_seg00{i}.png": mask}, ONE),
    "a folder a sample": ({"{code}/image.png": photo, "{code}/mask.png": mask}, ONE),
    "a folder a patient": (
        {"p{code}/p{code}_1.png": photo, "p{code}/p{code}_1_mask.png": mask},
        ONE,
    ),
    "a folder a clip": ({"JPEGImages/c{i}/0.png": photo, "Annotations/c{i}/0.png": mask}, ONE),
    "flat masks": ({"images/c{i}/{code}.png": photo, "masks/{code}.png": mask}, ONE),
    "role words in stems": (
        {"images/with_mask_{i}.png": photo, "masks/with_mask_{i}.png": mask},
        ONE,
    ),
    "parts run together": (
        {
            "train/{i}.png": photo,
            "trainannot/{i}.png": mask,
            "val/{i}.png": other,
            "valannot/{i}.png": other_mask,
        },
        TWO,
    ),
    "parts inside roles": (
        {
            "img_dir/train/{i}.png": photo,
            "ann_dir/train/{i}_L.png": mask,
            "img_dir/validation/{i}.png": other,
            "ann_dir/val/{i}_L.png": other_mask,
        },
        TWO,
    ),
    "parts named for the task": (
        {
            "seg_train/images/{i}.png": photo,
            "seg_train/masks/{i}.png": mask,
            "seg_val/images/{i}.png": other,
            "seg_val/masks/{i}.png": other_mask,
            "cover.png": third,
        },
        TWO,
    ),
    "short parts": (
        {
            "imagesTr/c_{i}_0000.png": photo,
            "labelsTr/c_{i}.png": mask,
            "imagesTs/d_{i}_0000.png": other,
        },
        {"train": COUNT, "test": COUNT},
    ),
    "test pictures numbered alike": (
        {"train/{i}.png": photo, "test/{i}.png": other, "masks/{i}.png": mask},
        {"train": COUNT, "test": COUNT},
    ),
    "a word in the middle": (
        {"s/{i}_SAT_srgb_01{i}.png": photo, "s/{i}_GT_srgb_01{i}.png": mask},
        ONE,
    ),
    "training without a name": (
        {
            "our8/img/{i}.png": photo,
            "our8/gt/{i}.png": mask,
            "eval8/img/{i}.png": other,
            "eval8/gt/{i}.png": other_mask,
        },
        TWO,
    ),
    "targets a folder deeper": (
        {"images/{i}.png": photo, "v2/labels/{i}.png": mask, "v2/panoptic/{i}.png": in_colour},
        ONE,
    ),
    "more kinds to score on": (
        {
            "train/images/{i}.png": photo,
            "train/masks/{i}.png": mask,
            "val/images/{i}.png": other,
            "val/masks/{i}.png": other_mask,
            "val/masks/fish/{i}.png": mask,
        },
        TWO,
    ),
    "a table with parts": (
        {
            "train/{i}_sat.png": photo,
            "train/{i}_mask.png": mask,
            "valid/{i}_sat.png": other,
            "all.csv": rows(
                lambda i: f"train,train/{i}_sat.png,train/{i}_mask.png\nvalid,valid/{i}_sat.png,",
                "split,image,mask\n",
            ),
        },
        TWO,
    ),
    "others beside the usual": (
        {
            "images/{i}.png": photo,
            "masks/{i}.png": mask,
            "masks_old/{i}.png": other_mask,
            "raw/{i}.png": other,
        },
        ONE,
    ),
    "results beside": (
        {"scans/{i}.png": photo, "gt/{i}.png": mask, "predictions/{i}.png": other_mask},
        ONE,
    ),
    "several kinds": (
        {
            "left/a/a_{i}_left8bit.png": photo,
            "gtFine/a/a_{i}_gtFine_labelIds.png": mask,
            "gtFine/a/a_{i}_gtFine_color.png": in_colour,
            "gtFine/a/a_{i}_gtFine_instanceIds.png": numbered_objects,
        },
        ONE,
    ),
    "lists of parts": (
        {
            "JPEGImages/a{i}.png": photo,
            "JPEGImages/b{i}.png": other,
            "JPEGImages/c{i}.png": third,
            "SegmentationClass/a{i}.png": mask,
            "SegmentationClass/b{i}.png": other_mask,
            "SegmentationObject/a{i}.png": numbered_objects,
            "SegmentationObject/b{i}.png": numbered_objects,
            "Sets/Main/train.txt": rows(lambda i: f"a{i}\nc{i}"),
            "Sets/Main/val.txt": rows(lambda i: f"b{i}"),
            "Sets/Seg/trainval.txt": rows(lambda i: f"a{i}\r\nb{i}\r"),
            "Sets/Seg/val.txt": rows(lambda i: f"b{i}"),
        },
        TWO,
    ),
    "lists of clips": (
        {
            "JPEGImages/bear/{i}.png": photo,
            "Annotations/bear/{i}.png": mask,
            "JPEGImages/train/{i}.png": other,
            "Annotations/train/{i}.png": other_mask,
            "Sets/train.txt": text("bear\n"),
            "Sets/val.txt": text("train\n"),
        },
        TWO,
    ),
}


@pytest.mark.parametrize(("files", "sizes"), MASKED.values(), ids=MASKED)
def test_masks_are_found(convoy, files, sizes, tmp_path):
    parts = parts_of(convoy, write(tmp_path / "data", files))
    assert sizes_of(parts) == sizes
    assert (parts["train"]["task"], classes_of(parts["train"])) == ("segment", PIXELS)
    assert not any(part["unreadable"] for part in parts.values())


def test_each_picture_gets_its_own_mask(convoy, tmp_path):
    """Masks fit only pictures of their own size."""
    files = {
        "scans/x{i}_raw.png": lambda i: photo(i)[i:],
        "gt/x{i}_fine.png": lambda i: mask(i)[i:],
    }
    convoy.text("train", write(tmp_path / "data", files), "-o", tmp_path / "m", *BRIEF)
    assert (
        convoy.result("eval", tmp_path / "m", tmp_path / "data", "--split", "all")["samples"]
        == COUNT
    )


@pytest.mark.parametrize("lost", ["images/1_3.png", "masks/1_3.png"])
def test_a_file_without_its_partner_stops_the_run(convoy, lost, tmp_path):
    data = write(tmp_path / "data", {"images/1_{i}.png": photo, "masks/1_{i}.png": mask})
    (data / lost).unlink()
    flags = ("train", data, "-o", tmp_path / "m", *BRIEF)
    assert "1_3.png" in convoy.refusal(*flags)
    assert convoy.result(*flags, "--skip-bad")["skipped"] == 1


def test_a_listed_picture_must_be_there(convoy, tmp_path):
    data = write(tmp_path / "data", MASKED["lists of parts"][0])
    (data / "JPEGImages/b3.png").unlink()
    assert "val.txt:8: no one picture is called 'b3'" in convoy.refusal(
        "train", data, "-o", tmp_path / "m", *BRIEF
    )


def test_masks_for_testing_alone_teach_nothing(convoy, tmp_path):
    files = {
        "train/good/{i}.png": other,
        "test/crack/{i}.png": photo,
        "ground_truth/crack/{i}_mask.png": mask,
    }
    parts = parts_of(convoy, write(tmp_path / "data", files))
    # The defects need a good picture to be scored against.
    assert sizes_of(parts) == {"train": COUNT - 1, "test": COUNT + 1}
    assert parts["train"]["task"] == "anomaly"


def test_blank_test_masks_are_no_answers(convoy, tmp_path):
    files = {
        "images/train/{i}.png": photo,
        "gt/train/{i}.png": mask,
        "images/test/{i}.png": other,
        "gt/test/{i}.png": blank,
    }
    assert (
        convoy.result("train", write(tmp_path / "data", files), "-o", tmp_path / "m", *BRIEF)[
            "split"
        ]
        == "val"
    )


def test_the_message_gives_the_flag_that_chooses_among_masks(convoy, tmp_path):
    files = {
        "training/images/2{i}_training.png": photo,
        "training/1st_manual/2{i}_manual1.png": mask,
        "training/mask/2{i}_training_mask.png": other_mask,
    }
    data, model = write(tmp_path / "data", files), tmp_path / "m"
    pattern = convoy.refusal("train", data, "-o", model, *BRIEF, status=2).split("'")[1]
    assert classes_of(parts_of(convoy, data, "--targets", pattern)["train"]) == PIXELS
    convoy.text("train", data, "-o", model, "--targets", pattern, *BRIEF)
    assert classes_of(convoy.result("eval", model, data, "--split", "all")) == PIXELS


def test_flags_name_what_no_rule_finds(convoy, tmp_path):
    data = write(
        tmp_path / "data",
        {"eyes/{i}_left.png": photo, "veins/v{i}.png": mask, "lids/{i}.png": other},
    )
    for targets in ("veins", "v*.png", data / "veins", data / "veins/*.png", f"{data}/veins/"):
        assert (
            classes_of(parts_of(convoy, data, "--inputs", "eyes", "--targets", targets)["train"])
            == PIXELS
        )
    assert "'vains' names no" in convoy.refusal("info", data, "--targets", "vains", status=2)


def test_targets_may_lie_elsewhere_and_the_model_does_not_say_where(convoy, tmp_path):
    write(tmp_path, {"eyes/{i}.png": photo, "private/veins/{i}.png": mask})
    model, targets = tmp_path / "m", ("--targets", tmp_path / "private/veins")
    convoy.text("train", tmp_path / "eyes", "-o", model, *targets, *BRIEF)
    assert b"private" not in model.read_bytes()
    assert (
        classes_of(convoy.result("eval", model, tmp_path / "eyes", *targets, "--split", "all"))
        == PIXELS
    )


def test_the_scale_chooses_among_small_pictures(convoy, tmp_path):
    files = {"Set_train_HR/000{i}.png": photo, "Set_train_LR_bicubic/X2/000{i}x2.png": small}
    data = write(tmp_path / "data", files)
    convoy.text("train", data, "-o", tmp_path / "m", *BRIEF)
    assert convoy.result("info", tmp_path / "m")["scale"] == 2
    write(data, {"Set_train_LR_bicubic/X4/000{i}x4.png": lambda i: small(i)[::2, ::2]})
    assert "--inputs" in convoy.refusal("train", data, "-o", tmp_path / "n", *BRIEF, status=2)
    convoy.text("train", data, "-o", tmp_path / "n", "--scale", 4, *BRIEF)
    for model in "mn":
        assert convoy.result("eval", tmp_path / model, data, "--split", "all")["samples"] == COUNT


def test_a_scale_may_follow_a_word(convoy, tmp_path):
    files = {
        "HR/{i}baby.png": photo,
        "LR/{i}babyx2.png": small,
        "HR/bird.png": other,
        "LR/birdx2.png": lambda i: other(i)[::2, ::2],
    }
    found = convoy.result("info", write(tmp_path / "data", files))
    assert (found["task"], found["samples"]) == ("upscale", COUNT + 1)


def test_pictures_that_show_the_same_are_pairs(convoy, tmp_path):
    files = {"noisy/{i}.png": photo, "clean/{i}.png": lambda i: photo(i) // 32 * 32}
    assert parts_of(convoy, write(tmp_path / "data", files))["train"]["task"] == "translate"


def test_classes_with_masks_beside_them_give_either(convoy, tmp_path):
    files = {
        "a/a ({i}).png": photo,
        "a/a ({i})_mask.png": mask,
        "b/b ({i}).png": other,
        "b/b ({i})_mask.png": other_mask,
    }
    data = write(tmp_path / "data", files)
    assert parts_of(convoy, data)["train"]["task"] == "segment"
    assert classes_of(parts_of(convoy, data, "--task", "classify")["train"]) == {
        "a": COUNT,
        "b": COUNT,
    }


def test_pictures_that_predict_skips_are_summed_up(convoy, model, tmp_path):
    files = {"{i}.png": photo, "a{i}.png": text("#"), "b{i}.png": text("#")}
    done = convoy.run("predict", model, write(tmp_path / "new", files), "--skip-bad")
    assert (done.stderr.count("cannot"), f"{2 * COUNT} pictures" in done.stderr) == (10, True)


def test_skipped_files_are_summed_up(convoy, tmp_path):
    data = write(tmp_path / "data", {**MASKED["several kinds"][0], "gtFine/a/{i}.json": text("{}")})
    lines = [
        line for line in convoy.text("info", data).splitlines() if line.startswith("  skipped")
    ]
    assert len(lines) == 2
    assert len(convoy.result("info", data)["skipped"]) == 3 * COUNT
