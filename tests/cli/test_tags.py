"""The task tag: how tags are read, scored and given."""

import csv
import io
import json

import numpy as np
import pytest
from picture_files import save, write_classes
from task_data import TAGS, tagged_picture, write_tagged

QUICK = ("--steps", 2, "--device", "cpu")
COUNT = 40
HAS = np.array([tagged_picture(number)[1] for number in range(COUNT)])


def cells(separator, names=TAGS):
    return [[separator.join(np.array(list(names))[has])] for has in HAS]


def flags(yes, no):
    return np.where(HAS, yes, no).tolist()


def printed(form, names=TAGS):
    return [[str(form(np.array(list(names))[has]))] for has in HAS]


def beside(rows, values):
    return [[*row, values[number % len(values)]] for number, row in enumerate(rows)]


def capitalized(rows):
    return [[cell.capitalize() if number % 4 == 0 else cell] for number, (cell,) in enumerate(rows)]


def with_one_comma(rows):
    place = next(number for number, (cell,) in enumerate(rows) if " " in cell)
    return [*rows[:place], [rows[place][0].replace(" ", ",")], *rows[place + 1 :]]


def write_table(path, header, rows, **options):
    with path.open("w", newline="") as file:
        csv.writer(file, **options).writerows([header, *rows])
    return path


def write_list(folder, header, rows, pictures="images", suffix=".png", name="t.csv"):
    for number in range(COUNT):
        save(tagged_picture(number)[0], folder / pictures / f"{number}.png")
    listed = [[f"{number}{suffix}", *row] for number, row in enumerate(rows)]
    return write_table(folder / name, ["file", *header], listed)


def counts_of(convoy, model, data):
    scores = convoy.result("eval", model, data, "--split", "all", "--device", "cpu")
    assert scores["task"] == "tag"
    return {row["name"]: row["count"] for row in scores["classes"]}


def counts_after_training(convoy, data, folder, *options):
    convoy.text("train", data, "-o", folder / "m", *QUICK, *options)
    return counts_of(convoy, folder / "m", data)


def expected_counts(names=TAGS):
    return dict(zip(names, HAS.sum(0).tolist(), strict=True))


WORDS = ["red", "green", "blue"]
CODES = ["100", "111", "116"]
ODD = ["Paris, France", "café", 'a "b"']
FORMS = {
    "commas": (["labels"], cells(", "), TAGS),
    "semicolons": (["seen"], cells(";"), TAGS),
    "bars": (["seen"], cells("|"), TAGS),
    "spaces": (["tags"], cells(" ", WORDS), WORDS),
    "numbers": (["labels"], cells(" ", ["7", "12", "30"]), ["7", "12", "30"]),
    "a list from Python": (["seen"], [[str(np.array(TAGS)[has].tolist())] for has in HAS], TAGS),
    "numbers like thousands": (["tags"], cells(" ", CODES), CODES),
    "numbers like fractions": (["tags"], cells(",", "123"), "123"),
    "numbers in ids": (["attribute_ids"], cells(" ", CODES), CODES),
    "a tuple": (["seen"], printed(lambda names: tuple(names.tolist())), TAGS),
    "an array from NumPy": (["seen"], printed(np.array), TAGS),
    "JSON": (["seen"], printed(lambda names: json.dumps(names.tolist()), ODD), ODD),
    "braces": (["seen"], [["{" + cell + "}"] for (cell,) in cells(",")], TAGS),
    "0 and 1 in a cell": (["seen"], [[str(has.astype(int).tolist())] for has in HAS], "012"),
    "NA for none": (["seen"], [[cell or "NA"] for (cell,) in cells(";")], TAGS),
    "a capital first": (["tags"], capitalized(cells(", ")), TAGS),
    "one comma": (["tags"], with_one_comma(cells(" ", WORDS)), WORDS),
    "crosses": (TAGS, flags("x", ""), TAGS),
    "before a part": ([*TAGS, "fold"], beside(flags(1, 0), [0, 1]), TAGS),
    "before a count": (["labels", "n_labels"], beside(cells(";"), HAS.sum(1)), TAGS),
    "before other facts": (["Finding Labels", "Gender"], beside(cells("|"), "MF"), TAGS),
    "0 and 1": (TAGS, flags("1", "0"), TAGS),
    "0.0 and 1.0": (TAGS, flags("1.0", "0.0"), TAGS),
    "true and false": (TAGS, flags("TRUE", "FALSE"), TAGS),
    "-1 and 1": (TAGS, flags("1", "-1"), TAGS),
    "ones alone": (TAGS, flags("1", ""), TAGS),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_a_list_is_read_unasked(convoy, form, tmp_path):
    header, rows, names = FORMS[form]
    table = write_list(tmp_path, header, rows)
    assert convoy.result("info", table)["task"] == "tag"
    assert counts_after_training(convoy, table, tmp_path) == expected_counts(names)


NO_TAGS = {
    "a missing label": ["cat", "dog", "", "cow"] * 10,
    "people": [f"{'ABCDE'[i % 5]}ard, {'STUVWXYZ'[i // 5]}am" for i in range(39)] + ["Cher"],
    "prices": [f"{i % 5 + 1},{i // 5}00" for i in range(37)] + ["1", "100", "unknown"],
    "grades": ["high", "medium high", "medium", "low"] * 10,
}


@pytest.mark.parametrize("name", NO_TAGS)
def test_other_cells_are_not_taken_for_tags(convoy, name, tmp_path):
    table = write_list(tmp_path, ["value"], [[cell] for cell in NO_TAGS[name]])
    assert convoy.result("info", table)["task"] != "tag"


SLOTS = [(np.array(TAGS)[has].tolist() + [""] * 3)[:3] for has in HAS]
ON_REQUEST = {
    "before a patient": ([*TAGS, "PatientID"], beside(flags(1, 0), "pqrst")),
    "slots": (["tag1", "tag2", "tag3"], SLOTS),
}


@pytest.mark.parametrize("form", ON_REQUEST)
def test_tags_among_other_columns_are_read_on_request(convoy, form, tmp_path):
    table = write_list(tmp_path, *ON_REQUEST[form])
    assert "--task tag" in convoy.refusal("train", table, "-o", tmp_path / "m", status=2)
    assert counts_after_training(convoy, table, tmp_path, "--task", "tag") == expected_counts()


DISEASES = [
    f"{plant} {state}"
    for plant in ("tomato", "potato", "apple")
    for state in ("healthy", "early blight", "late blight")
] + ["background"]


@pytest.mark.parametrize(
    "labels", [DISEASES, ["1", "2", "3", "1,2", "2,3"], ["16", "25", "0", "16 25", "0 16", "0 25"]]
)
def test_cells_that_may_be_tags_or_not_name_both_flags(convoy, labels, tmp_path):
    name = "Target" if "16" in labels else "labels"
    table = write_list(tmp_path, [name], beside([[]] * COUNT, labels))
    message = convoy.refusal("train", table, "-o", tmp_path / "m", status=2)
    assert "--task tag" in message
    assert "--target" in message


def test_inputs_of_0_and_1_before_a_label_are_no_tags(convoy, tmp_path):
    rows = [[number / 7, *row] for number, row in enumerate(flags(1, 0))]
    table = write_table(tmp_path / "t.csv", ["a", "class_b", "class_c", "y"], rows)
    assert convoy.result("train", table, "-o", tmp_path / "m", *QUICK)["task"] == "classify"


def test_a_table_of_flags_does_not_replace_class_folders_unasked(convoy, tmp_path):
    names = [f"{('cat', 'dog')[number % 2]}/{number}.png" for number in range(COUNT)]
    for number, name in enumerate(names):
        save(tagged_picture(number)[0], tmp_path / "data" / name)
    rows = [[name, *row] for name, row in zip(names, flags(1, 0), strict=True)]
    table = write_table(tmp_path / "data/facts.csv", ["file", *TAGS], rows)
    command = ("train", tmp_path / "data", "-o", tmp_path / "m")
    assert "(cat, dog)" in convoy.refusal(*command, status=2)
    write_table(table, ["file", *TAGS], [[name[4:], *row] for name, *row in rows])
    assert "facts.csv" in convoy.refusal(*command, "--task", "tag", status=2)
    assert counts_after_training(convoy, table, tmp_path) == expected_counts()


def test_a_row_for_each_tag_is_read_on_request(convoy, tmp_path):
    write_list(tmp_path, ["tag"], [])
    rows = [[f"{i}.png", TAGS[k]] for i, k in zip(*HAS.nonzero(), strict=True)]
    table = write_table(tmp_path / "t.csv", ["file", "tag"], rows)
    assert "--task tag" in convoy.refusal("train", table, "-o", tmp_path / "m", status=2)
    assert counts_after_training(convoy, table, tmp_path, "--task", "tag") == expected_counts()


def test_a_flag_that_nobody_knows_is_refused(convoy, tmp_path):
    for unknown, cause in (("", "does not say"), ("-1", "neither 0 nor 1")):
        rows = flags("1", "0")
        rows[5][1] = unknown
        message = convoy.refusal("train", write_list(tmp_path, TAGS, rows), "-o", tmp_path / "m")
        assert "line 7, column 'green'" in message
        assert cause in message


def test_a_part_is_split_as_the_training_part_was(convoy, tmp_path):
    write_tagged(tmp_path, range(COUNT), "train.csv")
    write_tagged(tmp_path, range(100, 104), "val.csv")
    rows = [[f"{number}.png", "deep blue"] for number in range(100, 104)]
    write_table(tmp_path / "val.csv", ["file", "tags"], rows)
    result = convoy.result("train", tmp_path, "-o", tmp_path / "m", *QUICK)
    assert {row["name"]: row["count"] for row in result["classes"]}["deep blue"] == 4
    assert result["map"] == 1


def test_a_tag_without_its_column_is_not_scored_as_absent(convoy, tmp_path):
    convoy.text("train", write_list(tmp_path, TAGS, flags(1, 0)), "-o", tmp_path / "m", *QUICK)
    fewer = write_list(tmp_path, TAGS[:2], HAS[:, :2].astype(int).tolist(), name="other.csv")
    assert "no column for the tag 'deep blue'" in convoy.refusal("eval", tmp_path / "m", fewer)


@pytest.mark.parametrize(
    ("header", "rows", "options"),
    [
        (["tags"], cells("|"), ()),
        (TAGS, flags(1, 0), ("--target", ",".join(TAGS))),
        (TAGS, flags(1, 0), ("--task", "tag")),
    ],
)
def test_rows_of_numbers_have_tags_too(convoy, header, rows, options, tmp_path):
    inputs = np.random.default_rng(0).random((COUNT, 2)).round(3).tolist()
    joined = [[*x, *row] for x, row in zip(inputs, rows, strict=True)]
    table = write_table(tmp_path / "t.csv", ["x", "z", *header], joined)
    assert counts_after_training(convoy, table, tmp_path, *options) == expected_counts()
    assert convoy.result("info", tmp_path / "m")["input"] == [2]
    new = write_table(tmp_path / "new.csv", ["z", "x"], inputs[:3])
    assert len(convoy.rows("predict", tmp_path / "m", new)) == 3


def test_arrays_and_class_folders_give_tags(convoy, tmp_path):
    np.savez(tmp_path / "a.npz", x=np.random.default_rng(0).random((COUNT, 4)), y=HAS)
    assert counts_after_training(convoy, tmp_path / "a.npz", tmp_path) == expected_counts("012")
    folders = write_classes(tmp_path / "classes", 30)
    counts = counts_after_training(convoy, folders, tmp_path, "--task", "tag")
    assert counts == {"top": 10, "middle": 10, "bottom": 10}


@pytest.mark.parametrize("pictures", ["train-jpg", "photos/small", "Bilder 2020"])
@pytest.mark.parametrize("suffix", [".png", ""])
def test_the_pictures_may_lie_in_any_folder_beside_the_table(convoy, pictures, suffix, tmp_path):
    for other in ("test-jpg", "masks"):
        for number in range(COUNT):
            save(np.zeros((5, 5), np.uint8), tmp_path / other / f"{number}.png")
    table = write_list(tmp_path, ["tags"], cells(";"), pictures, suffix, "train_v2.csv")
    part = convoy.result("info", table)
    assert (part["samples"], part["pictures"]["median"]) == (COUNT, [16, 16])


@pytest.mark.parametrize(
    ("table", "own", "other"),
    [
        ("sample_submission.csv", "test", "train"),
        ("holdout_labels.csv", "holdout", "train"),
        ("val.csv", "eval_imgs", "train_imgs"),
        ("test.csv", "test_imgs", "images"),
        ("labels.csv", "train", "holdout"),
    ],
)
def test_a_table_takes_the_folder_of_its_own_part(convoy, table, own, other, tmp_path):
    for number in range(COUNT):
        save(np.zeros((5, 5), np.uint8), tmp_path / other / f"{number}.png")
    listed = write_list(tmp_path, ["tags"], cells(";"), own, name=table)
    assert convoy.result("info", listed)["pictures"]["median"] == [16, 16]


def test_the_pictures_may_be_spread_over_several_folders(convoy, tmp_path):
    write_list(tmp_path, ["tags"], cells(";"), "images_1/images")
    for number in range(0, COUNT, 2):
        (tmp_path / "images_2").mkdir(exist_ok=True)
        (tmp_path / f"images_1/images/{number}.png").rename(tmp_path / f"images_2/{number}.png")
    assert counts_after_training(convoy, tmp_path, tmp_path) == expected_counts()
    save(np.zeros((5, 5), np.uint8), tmp_path / "images_2/1.png")
    assert "'1.png' in exactly one" in convoy.refusal("train", tmp_path, "-o", tmp_path / "m")


def test_two_folders_with_those_pictures_are_named(convoy, tmp_path):
    write_list(tmp_path, ["tags"], cells(";"), "large")
    table = write_list(tmp_path, ["tags"], cells(";"), "small")
    message = convoy.refusal("train", table, "-o", tmp_path / "m", status=2)
    assert f"both {tmp_path / 'large'} and {tmp_path / 'small'}" in message


def average_precision(truth, scores):
    """As scikit-learn defines it: the precision at each different score, by the recall it adds."""
    cuts = [scores >= score for score in np.unique(scores)[::-1]]
    recalls = [truth[cut].sum() / truth.sum() for cut in cuts]
    return np.diff([0, *recalls]) @ [truth[cut].mean() for cut in cuts]


def f1(truth, given):
    return 2 * (truth & given).sum() / (truth.sum() + given.sum())


@pytest.fixture(scope="module")
def noisy(convoy, tmp_path_factory):
    """A model of rows whose tags are partly luck, and whose validation rows have many ties."""
    folder, random = tmp_path_factory.mktemp("noisy"), np.random.default_rng(0)
    truths = {}
    for part, count in (("train", 600), ("val", 300), ("test", 200)):
        x = random.integers(0, 12, (count, 2))
        truths[part] = random.random((count, 3)) < np.c_[x / 12, x[:, :1] / 50]
        rows = np.c_[x, truths[part]].tolist()
        write_table(folder / f"{part}.csv", ["a", "b", "tag_1", "=tag_2", "tag_3"], rows)
    result = convoy.result("train", folder, "-o", folder / "m", "--task", "tag", "--device", "cpu")
    return folder, truths, result


def test_scores_and_thresholds_follow_from_the_predictions(convoy, noisy):
    folder, truths, result = noisy
    rows = convoy.rows("predict", folder / "m", folder / "val.csv", "--device", "cpu")
    scores = np.array([row["probabilities"] for row in rows])
    assert result["samples"] == len(rows)
    for truth, column, row in zip(truths["val"].T, scores.T, result["classes"], strict=True):
        assert row["ap"] == pytest.approx(average_precision(truth, column), abs=1e-12)
        assert row["f1"] == pytest.approx(f1(truth, column >= row["threshold"]))
        assert row["f1"] == pytest.approx(max(f1(truth, column >= score) for score in column))
        assert [row["name"] in one["labels"] for one in rows] == list(column >= row["threshold"])
    assert result["map"] == pytest.approx(np.mean([row["ap"] for row in result["classes"]]))
    assert result["f1"] == pytest.approx(np.mean([row["f1"] for row in result["classes"]]))
    assert scores.mean(0) == pytest.approx(truths["train"].mean(0), abs=0.06)


def test_a_test_part_chooses_no_threshold(convoy, noisy, tmp_path):
    folder, _, result = noisy
    assert result["test"]["samples"] == 200
    thresholds = []
    for part in ("val", "test"):
        for name, source in (("train", "train"), ("test", part)):
            (tmp_path / f"{name}.csv").write_text((folder / f"{source}.csv").read_text())
        options = ("--task", "tag", "--epochs", 2)
        convoy.text("train", tmp_path, "-o", tmp_path / "m", *options, "--device", "cpu")
        thresholds.append(convoy.result("info", tmp_path / "m")["thresholds"])
    assert thresholds[0] == thresholds[1] != [0.5] * 3


def test_predictions_in_csv_and_at_another_threshold(convoy, noisy):
    folder, command = noisy[0], ("predict", noisy[0] / "m", noisy[0] / "val.csv")
    first = convoy.rows(*command)[0]
    header, row, *_ = csv.reader(io.StringIO(convoy.text(*command)))
    assert header == ["input", "labels", "tag_1", "'=tag_2", "tag_3"]
    assert row[1].lstrip("'") == ", ".join(first["labels"])
    assert list(map(float, row[2:])) == pytest.approx(first["probabilities"], abs=1e-6)
    assert {len(one["labels"]) for one in convoy.rows(*command, "--threshold", 0)} == {3}
    assert convoy.result("eval", folder / "m", folder, "--threshold", 1)["f1"] == 0


def test_only_tags_take_a_threshold(convoy, model, data):
    message = convoy.refusal("eval", model, data, "--threshold", 0.3, status=2)
    assert "--threshold is only for the tasks tag, detect and anomaly" in message
