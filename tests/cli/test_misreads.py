"""Tables, arrays and names are read as they were meant, or refused."""

import os
import unicodedata

import numpy as np
import pytest
from picture_files import save, write_classes

QUICK = ("--steps", 2, "--device", "cpu")


def write_table(path, header, rows, separator=",", encoding="utf-8"):
    lines = [header.split(","), *rows]
    path.write_text("".join(separator.join(map(str, line)) + "\n" for line in lines), encoding)
    return path


def classes_of(result):
    return [entry["name"] for entry in result["classes"]]


def test_an_ambiguous_number_is_read_as_its_column_was(convoy, tmp_path):
    rows = [(f"{i / 20:.2f}".replace(".", ","), i % 3, i * 7) for i in range(60)]
    data = write_table(tmp_path / "t.tsv", "length,shelf,price", rows, "\t")
    convoy.text("train", data, "-o", tmp_path / "m", *QUICK)

    def price(length, *flags):
        new = write_table(tmp_path / "new.tsv", "length,shelf", [(length, 1)], "\t")
        return convoy.result("predict", tmp_path / "m", new, *flags)["value"]

    assert price("1,234") == price("1,2340") == price("1.234")
    assert price("1,234", "--decimal", "point") == price("1234") != price("1,234")


def test_a_decimal_mark_is_not_guessed(convoy, tmp_path):
    data = write_table(tmp_path / "t.tsv", "x,y", [(f"1,{i:03}", i * 7) for i in range(30)], "\t")
    command = ("train", data, "-o", tmp_path / "m", *QUICK)
    assert "line 2, column 'x': '1,000' may be 1000 or 1" in convoy.refusal(*command)
    run = convoy.result(*command, "--decimal", "comma")
    assert convoy.result("eval", tmp_path / "m", data)["loss"] == run["loss"]


@pytest.mark.parametrize("labels", [["1.1", "1.10", "1.20"], ["1.0", "1.1", "1.10", "appendix"]])
def test_labels_keep_their_spelling(convoy, labels, tmp_path):
    data = write_table(
        tmp_path / "t.csv", "x,part", [(i / 7, labels[i % len(labels)]) for i in range(40)]
    )
    run = convoy.result("train", data, "-o", tmp_path / "m", "--task", "classify", *QUICK)
    assert classes_of(run) == labels


def test_two_spellings_of_one_number_are_not_merged_unasked(convoy, tmp_path):
    rows = [(i / 7, ["1.1", "1.10", "1.2"][i % 3]) for i in range(30)]
    data = write_table(tmp_path / "t.csv", "x,part", rows)
    message = convoy.refusal("train", data, "-o", tmp_path / "m", *QUICK, status=2)
    assert "1.1 and 1.10 are two labels or one number" in message


def test_names_match_however_their_accents_are_stored(convoy, tmp_path):
    apart = unicodedata.normalize("NFD", "café")
    write_classes(tmp_path / "data/train", 12, ["café", apart, "tea"])
    assert classes_of(convoy.result("train", tmp_path / "data", "-o", tmp_path / "m", *QUICK)) == [
        "café",
        "tea",
    ]

    for i in range(8):
        save(np.full((8, 8), i, np.uint8), tmp_path / f"pairs/images/{apart}{i}.png")
        save(np.eye(8, dtype=np.uint8), tmp_path / f"pairs/masks/café{i}.png")
    assert convoy.result("info", tmp_path / "pairs")["samples"] == 8
    rows = [(f"pairs/images/café{i}.png", "ab"[i % 2]) for i in range(8)]
    listing = write_table(tmp_path / "list.csv", f"file,{apart}", rows)
    assert convoy.result("info", listing, "--target", "café")["samples"] == 8


def test_text_in_another_encoding_needs_its_name(convoy, tmp_path):
    data, model, names = tmp_path / "data", tmp_path / "m", ["кот", "пёс"]
    for i in range(12):
        save(np.full((8, 8), i, np.uint8), data / f"images/{i}.png")
    rows = [(f"{i}.png", names[i % 2]) for i in range(12)]
    write_table(data / "labels.csv", "file,label", rows, encoding="cp1251")
    (tmp_path / "names.txt").write_text("\n".join(names[::-1]), "cp1251")
    train = ("train", data, "-o", model, *QUICK)
    for command in train, ("eval", model, data), ("info", data):
        message = convoy.refusal(*command)
        assert "labels.csv, line 2" in message
        assert "--encoding" in message
        assert classes_of(convoy.result(*command, "--encoding", "windows-1251")) == names
    named = convoy.result(*train, "--classes", tmp_path / "names.txt", "--encoding", "cp1251")
    assert classes_of(named) == names[::-1]


def test_a_folders_name_is_not_guessed_either(convoy, tmp_path):
    data = write_classes(tmp_path / "data", 12, ["a", "b", os.fsdecode("кот".encode("cp1251"))])
    command = ("train", data, "-o", tmp_path / "m", *QUICK)
    assert "--encoding" in convoy.refusal(*command)
    assert classes_of(convoy.result(*command, "--encoding", "cp1251")) == ["a", "b", "кот"]


@pytest.mark.parametrize(("kind", "offset"), [("int32", 0), ("float32", 0), ("int64", -500)])
def test_a_picture_in_an_array_has_the_models_depth(convoy, kind, offset, tmp_path):
    levels = np.linspace(20, 3000, 40).round() + offset
    pictures = (levels[:, None, None] + np.eye(8) * 9).astype(kind)
    dark = int(np.argmax(levels > 0))
    np.savez(tmp_path / "t.npz", x=pictures, y=levels + 0.5)
    convoy.text("train", tmp_path / "t.npz", "-o", tmp_path / "m", *QUICK)
    np.save(tmp_path / "alone.npy", pictures[[dark]])
    np.save(tmp_path / "together.npy", pictures[[dark, 0, -1]])
    alone, together = (
        convoy.rows("predict", tmp_path / "m", tmp_path / f"{name}.npy")
        for name in ["alone", "together"]
    )
    assert alone[0]["value"] == pytest.approx(together[0]["value"], rel=1e-5)


def test_pictures_on_another_scale_are_refused(convoy, model, tmp_path):
    save(np.full((12, 12), 200, np.uint16), tmp_path / "deep.png")
    np.save(tmp_path / "bright.npy", np.full((2, 12, 12), 200.5, np.float32))
    for name in "deep.png", "bright.npy":
        assert "bring them to the same range" in convoy.refusal("predict", model, tmp_path / name)


def test_labels_from_1_are_not_shifted(convoy, model, tmp_path):
    write_classes(tmp_path, 12, ["1", "2", "3"])
    assert "the labels run from 1 to 3" in convoy.refusal("eval", model, tmp_path)


TAGS = ["sea", "sky", "sea sky", "sky sun sea"]
DOUBTFUL = {
    "several rows for a picture": (
        "file,x,y,radius,angle,label",
        lambda i: (f"{i // 2}.png", i, 1, 6, 7, "ab"[i // 2 % 2]),
    ),
    "among the coordinates": (
        "file,left,top,angle,height",
        lambda i: (f"{i}.png", i, 1, 6, i % 2 + 3),
    ),
    "several tags": ("file,seen", lambda i: (f"{i}.png", TAGS[i % 4])),
    "lists of numbers": ("file,outline", lambda i: (f"{i}.png", f"1 {i % 2} 7 4")),
    "a column for each class or tag": (
        "file,size,sea,sky",
        lambda i: (f"{i}.png", i / 7, i % 3 // 2, i % 2),
    ),
    "spread over a column for each class": (
        "size,oak,ash,elm",
        lambda i: (i / 7, *np.eye(3, dtype=int)[i % 3]),
    ),
    "one label, spread": ("size,oak,ash,elm", lambda i: (i / 7, *np.eye(3, dtype=bool)[i % 3])),
    "named like the target": ("size,Label,shelf", lambda i: (i / 7, i % 2, i % 3)),
    "numbered series": (
        "age,digit,p1,p2,p3,p4,p5",
        lambda i: (i / 3, i % 2, i / 7, 1, 2, 3, i % 3),
    ),
    "names the parts": (
        "size,kind,fold",
        lambda i: (i / 7, "ab"[i % 2], i // 12),
    ),
    "looks like an identifier": ("size,kind,id", lambda i: (i / 7, "ab"[i % 2], 5 * i)),
}
PLAIN = {
    "words": ("file,breed", lambda i: (f"{i}.png", ["fox terrier", "terrier", "red fox"][i % 3])),
    "grades": ("size,risk", lambda i: (i / 7, ["high", "medium high", "medium", "low"][i % 4])),
    "pairs of words": ("file,state", lambda i: (f"{i}.png", f"{'ab'[i % 2]} {'xyz'[i % 3]}")),
    "a remark": ("file,outdoors,species", lambda i: (f"{i}.png", i % 2, "abc"[i % 3])),
    "one box each": ("file,x1,y1,x2,y2,ClassId", lambda i: (f"{i}.png", i, 1, 6, 7, i % 2)),
    "symptoms": ("age,cough,fever,ill", lambda i: (i / 7, i % 2, i % 3 // 2, i % 5 // 3)),
    "a class of ticket": ("Class,age,survived", lambda i: (i % 3, i / 7, i % 2)),
    "numbered columns": ("V1,V2,V3,V4,V5,V6", lambda i: (i / 7, 1, 2, 3, 4, i % 2)),
}


def train_command(folder, header, row_of):
    for i in range(24):
        save(np.full((8, 8), i, np.uint8), folder / f"{i}.png")
    return (
        "train",
        write_table(folder / "t.csv", header, map(row_of, range(24))),
        "-o",
        folder / "m",
        *QUICK,
    )


@pytest.mark.parametrize("sign", DOUBTFUL)
def test_a_doubtful_last_column_must_be_named(convoy, sign, tmp_path):
    command = train_command(tmp_path, *DOUBTFUL[sign])
    message = convoy.refusal(*command, status=2)
    assert sign in message
    assert "--target" in message
    convoy.text(*command, "--target", DOUBTFUL[sign][0].split(",")[-1])


@pytest.mark.parametrize("header", ["Label,size,shelf,a,b,c", "digit,p1,p2,p3,p4,p5"])
def test_a_first_column_that_is_plainly_the_target_is_taken(convoy, header, tmp_path):
    command = train_command(tmp_path, header, lambda i: ("xy"[i % 2], i / 7, 1, 2, 3, i % 3))
    assert [row["name"] for row in convoy.result(*command)["classes"]] == ["x", "y"]


@pytest.mark.parametrize("name", PLAIN)
def test_a_plain_last_column_is_the_target(convoy, name, tmp_path):
    assert convoy.result(*train_command(tmp_path, *PLAIN[name]))["task"] == "classify"


def test_measurements_are_not_taken_for_pictures_that_lie_elsewhere(convoy, tmp_path):
    rows = [(f"{i}.png", i / 7, "ab"[i % 2]) for i in range(24)]
    table = write_table(tmp_path / "t.csv", "file,size,kind", rows)
    command = ("train", table, "-o", tmp_path / "m", *QUICK)
    convoy.text(*command)
    save(np.zeros((8, 8), np.uint8), tmp_path / "scans/small/0.png")
    assert "its pictures lie in" in convoy.refusal(*command, status=2)
    convoy.text(*command, "--id", "file")
