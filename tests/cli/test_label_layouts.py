"""Labels in names, lists and tables; parts in lists and columns; and groups."""

import json

import numpy as np
import pytest
from data_sets import (
    BRIEF,
    COUNT,
    classes_of,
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
from picture_files import save

PETS = ("cat", "great dane")
HALVES = dict.fromkeys(PETS, COUNT // 2)
PICTURES = {"images/a{i}.png": photo, "images/b {i}.png": other}
ONE, TWO = {"train": COUNT}, {"train": COUNT, "val": COUNT}
LABELLED = {
    "names": (
        {"train/cat.{i}.png": photo, "train/great dane_{i}.png": other, "test1/{i}.png": third},
        {"train": 2 * COUNT, "test": COUNT},
        dict.fromkeys(PETS, COUNT),
    ),
    "path then label": (
        {
            **PICTURES,
            "train.txt": rows(lambda i: f"/gone/images/a{i}.png {PETS[i % 2]}"),
            "val.txt": rows(lambda i: f"images\\b {i}.png\t{PETS[i % 2]}\r"),
        },
        TWO,
        HALVES,
    ),
    "label then path": (
        {
            **PICTURES,
            "lists/train.txt": rows(lambda i: f"{PETS[i % 2]} images/b {i}.png", "# pets\n"),
            "lists/val.txt": rows(lambda i: f"{PETS[i % 2]} a{i}.png"),
        },
        TWO,
        HALVES,
    ),
    "stems": (
        {"img/{i}.png": photo, "labels.txt": rows(lambda i: f"{i} {i % 2}")},
        ONE,
        {"0": 4, "1": 4},
    ),
    "classes beside their lists": (
        {
            "images/cat/{i}.png": photo,
            "images/great dane/{i}.png": other,
            "meta/train.txt": rows(lambda i: f"{PETS[i % 2]}/{i // 2}"),
            "meta/test.txt": rows(lambda i: f"{PETS[i % 2]}/{4 + i // 2}"),
        },
        {"train": COUNT, "test": COUNT},
        HALVES,
    ),
    "classes beside their boxes": (
        {
            "Images/n1-cat/c{i}.png": photo,
            "Images/n2-dog/d{i}.png": other,
            "Annotation/n1-cat/c{i}": text("<a><object><name>cat</name><bndbox/></object></a>"),
        },
        {"train": 2 * COUNT},
        {"n1-cat": COUNT, "n2-dog": COUNT},
    ),
    "one-hot columns": (
        {
            **PICTURES,
            "train.csv": rows(
                lambda i: f"a{i},{1 - i % 2}.0,{i % 2}.0", "image_id,cat,great dane\n"
            ),
            "test.csv": rows(lambda i: f"b {i}", "image_id\n"),
        },
        {"train": COUNT, "test": COUNT},
        HALVES,
    ),
    "pictures in several archives": (
        {
            "X_images_part_1/a{i}.png": photo,
            "X_images_part_2/b{i}.png": other,
            "all.csv": rows(
                lambda i: f"{'ab'[i // 4]}{i},{PETS[i % 2]},{30 + i}", "image_id,dx,age\n"
            ),
        },
        ONE,
        HALVES,
    ),
    "a table in a folder of its own": (
        {
            "X_Training_Input/a{i}.png": photo,
            "X_Training_GroundTruth/t.csv": rows(
                lambda i: f"a{i},{1 - i % 2}E+00,{i % 2}E+00", "image,cat,great dane\n"
            ),
            "X_Validation_Input/b{i}.png": other,
            "X_Validation_GroundTruth/v.csv": rows(
                lambda i: f"b{i},{1 - i % 2},{i % 2}", "image,cat,great dane\n"
            ),
        },
        TWO,
        HALVES,
    ),
    "paths of another machine": (
        {
            **PICTURES,
            "all.csv": rows(lambda i: f"C:\\up\\a{i}.png,{PETS[i % 2]}", "image,choice\n"),
        },
        ONE,
        HALVES,
    ),
    "one list for two folders": (
        {
            "img/train/a{i}.png": photo,
            "img/val/b{i}.png": other,
            "scenes.txt": rows(lambda i: f"a{i} {PETS[i % 2]}\nb{i} {PETS[i % 2]}"),
        },
        TWO,
        HALVES,
    ),
    "test answers beside the rest": (
        {
            "X/Final_Training/00{i}/0.png": photo,
            "X/Final_Test/t{i}.png": other,
            "GT-final_test.csv": rows(lambda i: f"t{i}.png;{i}", "Filename;ClassId\n"),
        },
        {"train": COUNT, "test": COUNT},
        {f"00{i}": 1 for i in range(COUNT)},
    ),
    "JSON Lines": (
        {
            "train/{i}.png": photo,
            "train/metadata.jsonl": rows(
                lambda i: json.dumps({"file_name": f"{i}.png", "label": PETS[i % 2]})
            ),
            "val/{i}.png": other,
            "val/metadata.jsonl": rows(
                lambda i: json.dumps({"label": PETS[i % 2], "file_name": f"{i}.png"}) + "\r\n"
            ),
        },
        TWO,
        HALVES,
    ),
    "the label first": (
        {**PICTURES, "all.csv": rows(lambda i: f"{PETS[i % 2]},a{i}.png,{i}", "label,file,age\n")},
        ONE,
        HALVES,
    ),
    "a column of parts": (
        {
            **PICTURES,
            "all.csv": rows(
                lambda i: f"a{i}.png,{PETS[i % 2]},Training\nb {i}.png,{PETS[i % 2]},dev",
                "file,pet,Usage\n",
            ),
        },
        TWO,
        HALVES,
    ),
    "a flag for parts": (
        {
            **PICTURES,
            "all.csv": rows(
                lambda i: f"a{i}.png,{PETS[i % 2]},False\nb {i}.png,{PETS[i % 2]},True",
                "file,pet,is_valid\n",
            ),
        },
        TWO,
        HALVES,
    ),
}


@pytest.mark.parametrize(("files", "sizes", "classes"), LABELLED.values(), ids=LABELLED)
def test_labels_are_found(convoy, files, sizes, classes, tmp_path):
    data, model = write(tmp_path / "data", files), tmp_path / "m"
    parts = parts_of(convoy, data)
    assert (sizes_of(parts), classes_of(parts["train"])) == (sizes, classes)
    trained = convoy.result("train", data, "-o", model, *BRIEF)
    scored = convoy.result("eval", model, data)
    assert (scored["split"], classes_of(scored)) == (trained["split"], classes_of(trained))


@pytest.mark.parametrize(
    "files",
    [
        {"IMG_{i}.png": photo, "DSC_{i}.png": other},
        {"video1_{i}.png": photo, "video2_{i}.png": other},
        {"sunny_{i}.png": photo, "dim_{i}.png": lambda i: photo(i) // 2},
        {"{i}.png": photo, "sums.txt": rows(lambda i: f"f{i}e0  {i}.png")},
        {"{i}.png": photo, "old/val.txt": rows(lambda i: f"{i}.png {i % 2}")},
    ],
    ids=["cameras", "clips", "pairs", "checksums", "no list for training"],
)
def test_other_names_and_lists_are_no_labels(convoy, files, tmp_path):
    assert convoy.result("info", write(tmp_path / "data", files))["task"] is None


def test_a_list_labels_the_validation_pictures_of_class_folders(convoy, tmp_path):
    files = {
        "train/n1/images/{i}.png": photo,
        "train/n2/images/{i}.png": other,
        "val/images/v{i}.png": third,
        "val/val_annotations.txt": rows(lambda i: f"v{i}.png\tn{1 + (i < 3)}\t0\t{i}\t30\t31"),
    }
    result = convoy.result("train", write(tmp_path / "data", files), "-o", tmp_path / "m", *BRIEF)
    assert classes_of(result) == {"n1": 5, "n2": 3}


def test_a_list_names_the_line_of_a_missing_picture(convoy, tmp_path):
    data = write(tmp_path / "data", LABELLED["label then path"][0])
    (data / "images/b 2.png").unlink()
    assert "train.txt, line 4" in convoy.refusal("train", data, "-o", tmp_path / "m", *BRIEF)


def test_a_slip_among_one_hot_columns_is_not_learnt_as_the_last_column(convoy, tmp_path):
    table = rows(lambda i: f"a{i},{'#REF!' if i == 3 else 1 - i % 2},{i % 2}", "image_id,cat,dog\n")
    data = write(tmp_path / "data", {**PICTURES, "all.csv": table})
    assert "neither 0 nor 1" in convoy.refusal(
        "train", data, "-o", tmp_path / "m", *BRIEF, status=2
    )


@pytest.mark.parametrize("suffix", ["avif", "gif"])
def test_a_table_may_leave_out_these_suffixes(convoy, suffix, tmp_path):
    table = rows(lambda i: f"a{i},{PETS[i % 2]}", "image,label\n")
    data = write(tmp_path / "data", {"images/a{i}." + suffix: photo, "t.csv": table})
    assert "pictures" in convoy.result("info", data / "t.csv")


def test_targets_chooses_among_lists(convoy, tmp_path):
    files = {
        **PICTURES,
        "pets_train.txt": rows(lambda i: f"a{i} {PETS[i % 2]}"),
        "ages_train.txt": rows(lambda i: f"a{i} {i}.5"),
    }
    data = write(tmp_path / "data", files)
    assert "--targets" in convoy.refusal("train", data, "-o", tmp_path / "m", *BRIEF, status=2)
    assert classes_of(convoy.result("info", data, "--targets", "pets*")) == HALVES
    assert convoy.result("info", data / "ages_train.txt")["task"] == "regress"


def test_an_expression_finds_labels_or_numbers_in_paths(convoy, tmp_path):
    data, model = (
        write(tmp_path / "data", {"f{i}/2{i}_0_x.png": photo, "f{i}/3{i}_1_x.png": other}),
        tmp_path / "m",
    )
    assert classes_of(convoy.result("info", data, "--label", r"_(\d)_")) == {"0": COUNT, "1": COUNT}
    convoy.text("train", data, "-o", model, "--label", r"^\d+", "--task", "regress", *BRIEF)
    assert convoy.result("eval", model, data, "--split", "all")["samples"] == 2 * COUNT
    assert "no regular expression" in convoy.refusal("info", data, "--label", "(", status=2)


def test_a_test_list_without_its_target_is_not_scored_on_another_column(convoy, tmp_path):
    files = {
        **PICTURES,
        "train.csv": rows(lambda i: f"a{i}.png,{i % 3},{i % 2}", "file,site,sick\n"),
        "test.csv": rows(lambda i: f"b {i}.png,{i % 2}", "file,site\n"),
    }
    data = write(tmp_path / "data", files)
    for flags in ((), ("--target", "sick")):
        assert convoy.result("train", data, "-o", tmp_path / "m", *flags, *BRIEF)["split"] == "val"
        assert classes_of(parts_of(convoy, data, *flags)["test"]) == {}


def test_a_column_of_parts_is_no_input(convoy, tmp_path):
    parts = ["Training"] * 6 + ["PublicTest"] * 2 + ["PrivateTest"]
    (tmp_path / "t.csv").write_text(
        "x,Usage,y\n" + "".join(f"{i / 7},{parts[i % 9]},{i % 2}\n" for i in range(45))
    )
    assert sizes_of(parts_of(convoy, tmp_path / "t.csv")) == {"train": 30, "val": 10, "test": 5}
    convoy.text("train", tmp_path / "t.csv", "-o", tmp_path / "m", *BRIEF)
    assert convoy.result("info", tmp_path / "m")["input"] == [1]
    assert (
        convoy.result("eval", tmp_path / "m", tmp_path / "t.csv", "--split", "test")["samples"] == 5
    )
    assert sizes_of(parts_of(convoy, tmp_path / "t.csv", "--ignore", "Usage")) == {"train": 45}


def grey(i):
    return small(i)[..., 0]


def cells(pixels, separator=","):
    return separator.join(map(str, pixels.ravel()))


def names(count):
    return ",".join(f"pixel{n}" for n in range(count))


BY_NAME = sorted(range(256), key=str)
PIXEL_TABLES = {
    "named": (grey, f"digit,{names(256)}\n", lambda i: f"{i % 2},{cells(grey(i))}"),
    "unnamed": (grey, "", lambda i: f"{i % 2},{cells(grey(i))}"),
    "sorted by name": (
        grey,
        "label," + ",".join(f"pixel{n}" for n in BY_NAME) + "\n",
        lambda i: f"{i % 2},{cells(grey(i).ravel()[BY_NAME])}",
    ),
    "in a cell": (grey, "emotion,pixels\n", lambda i: f"{i % 2},{cells(grey(i), ' ')}"),
    "in colour": (small, f"{names(768)},label\n", lambda i: f"{cells(small(i))},{i % 2}"),
    "in planes": (
        small,
        f"{names(768)},label\n",
        lambda i: f"{cells(small(i).transpose(2, 0, 1))},{i % 2}",
    ),
}


@pytest.mark.parametrize(("picture", "header", "line"), PIXEL_TABLES.values(), ids=PIXEL_TABLES)
def test_a_row_of_pixels_is_that_picture(convoy, picture, header, line, tmp_path):
    table, model = tmp_path / "t.csv", tmp_path / "m"
    table.write_text(rows(line, header, range(30))(0))
    assert set(classes_of(convoy.result("train", table, "-o", model, *BRIEF))) == {"0", "1"}
    save(picture(3), tmp_path / "3.png")
    of_file, of_row = (
        convoy.result("predict", model, tmp_path / "3.png"),
        convoy.rows("predict", model, table)[3],
    )
    assert of_row["probabilities"] == pytest.approx(of_file["probabilities"], abs=1e-6)


def test_counts_are_no_pixels(convoy, tmp_path):
    counts = np.random.default_rng(0).integers(0, 200, (200, 256))
    (tmp_path / "t.csv").write_text(
        "".join(f"{cells(row)},{i % 2}\n" for i, row in enumerate(counts))
    )
    assert "columns" in convoy.result("info", tmp_path / "t.csv")


def write_patients(root, numbers):
    """Patient n has n pictures, so that a number of samples tells which patients they are."""
    for n in numbers:
        for k in range(n):
            save(photo(100 * n + k), root / "ab"[k % 2] / f"p{n}_{k}.png")
    return root


def test_a_group_is_held_out_whole(convoy, tmp_path):
    data, model = write_patients(tmp_path / "data", (7, 11, 19, 23)), tmp_path / "m"
    flags = ("-o", model, "--group", r"^p\d+", "--val-fraction", 0.25, *BRIEF)
    held = convoy.result("train", data, *flags)["samples"]
    assert held in (7, 11)
    assert convoy.result("eval", model, data)["samples"] == held
    save(third(0), data / "a/p23_new.png")
    assert convoy.result("eval", model, data)["samples"] == held
    save(third(1), data / "a/stray.png")
    assert "stray.png" in convoy.refusal("train", data, *flags, status=2)


def test_a_given_part_loses_the_groups_that_training_has(convoy, tmp_path):
    write_patients(tmp_path / "data/train", (7, 11))
    write_patients(tmp_path / "data/val", (5,))
    save(third(0), tmp_path / "data/val/a/p7_later.png")
    trained = convoy.result(
        "train", tmp_path / "data", "-o", tmp_path / "m", "--group", r"p(\d+)_", *BRIEF
    )
    for result in (trained, convoy.result("eval", tmp_path / "m", tmp_path / "data")):
        assert (result["samples"], result["copies"]) == (5, 1)


def test_eval_says_when_it_cannot_know_the_groups(convoy, tmp_path):
    convoy.text(
        "train",
        write_patients(tmp_path / "a", (7, 11, 19)),
        "-o",
        tmp_path / "m",
        "--group",
        r"p\d+",
        *BRIEF,
    )
    said = [
        convoy.run("eval", tmp_path / "m", data).stderr
        for data in (tmp_path / "a", write_patients(tmp_path / "b", (5,)))
    ]
    assert ["no names of groups" in message for message in said] == [False, True]


def test_a_column_of_groups_is_held_out_whole_and_is_no_input(convoy, tmp_path):
    table, model = tmp_path / "t.csv", tmp_path / "m"
    table.write_text(
        "clinic,x,y\n" + "".join(f"c{i // 13},{i / 7},{i / 3}\n" for i in range(13 * 15))
    )
    assert convoy.result("train", table, "-o", model, "--group", "clinic", *BRIEF)["samples"] == 13
    assert convoy.result("eval", model, table)["samples"] == 13
    assert convoy.result("info", model)["input"] == [1]
    assert "did you mean 'clinic'" in convoy.refusal(
        "train", table, "-o", model, "--group", "clinik", *BRIEF, status=2
    )
