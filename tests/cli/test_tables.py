import csv
import io

import numpy as np
import pytest
from numpy.testing import assert_equal
from safetensors.numpy import load_file

RANDOM = np.random.default_rng(0)
AREAS = RANDOM.uniform(20, 200, 300).round(2)
TOWNS = RANDOM.choice(["Köln", "Gent", "Lyon"], 300)
PRICES = (1000 * AREAS + 50000 * (TOWNS == "Gent")).round(1) + 0.5
ROWS = [[f"h{i}", AREAS[i], TOWNS[i], PRICES[i]] for i in range(300)]
HEADER = ["id", "area", "town", "price"]


def write(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


@pytest.fixture(scope="module")
def houses(convoy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("houses")
    data = write(folder / "houses.csv", [HEADER, *ROWS])
    return data, folder / "m", convoy.result("train", data, "-o", folder / "m", "--device", "cpu")


def test_numbers_and_text_predict_a_number(convoy, houses):
    data, model, trained = houses
    assert (trained["task"], trained["samples"]) == ("regress", 30)
    assert trained["rmse"] < trained["baseline_rmse"] / 20
    assert convoy.result("eval", model, data, "--device", "cpu")["rmse"] == trained["rmse"]
    roles = {"id": "id", "area": "number", "town": "category", "price": "target"}
    assert convoy.result("info", model)["columns"] == roles


def test_info_takes_the_flags_that_choose_columns(convoy, houses):
    data, model, _ = houses
    found = convoy.result("info", data, "--target", "town", "--ignore", "price")
    roles = {column["name"]: column["role"] for column in found["columns"]}
    assert roles == {"id": "id", "area": "number", "town": "target", "price": "ignored"}
    assert [known["name"] for known in found["classes"]] == ["Gent", "Köln", "Lyon"]
    assert "--id is only for data" in convoy.refusal("info", model, "--id", "area", status=2)
    assert "--size is only for a model" in convoy.refusal("info", data, "--size", 8, status=2)


def test_a_refusal_names_the_cause_that_a_table_has(convoy, tmp_path):
    data = write(tmp_path / "h.csv", [[*HEADER, "remarks"], *([*row, "sold"] for row in ROWS)])
    train = ("train", data, "-o", tmp_path / "m")
    assert "one class in the column 'remarks'; give --target" in convoy.refusal(*train)
    assert convoy.refusal(*train, "--noise", 5).rstrip().endswith("denoise, which needs pictures")


def test_a_spreadsheets_dialect_gives_the_same_model(convoy, houses, tmp_path):
    lines = [";".join(str(cell).replace(".", ",") for cell in row) for row in [HEADER, *ROWS]]
    text = "\r\n".join(["Häuser;;;", "", *lines, ";;;"])
    (tmp_path / "h.csv").write_bytes(text.encode("cp1252"))
    flags = ("--encoding", "windows-1252", "--device", "cpu")
    convoy.text("train", tmp_path / "h.csv", "-o", tmp_path / "m", *flags)
    # The files differ in the decimal marks that they remember.
    assert_equal(load_file(tmp_path / "m"), load_file(houses[1]))


def test_prediction_finds_columns_by_name(convoy, houses, device, tmp_path):
    data, model, _ = houses
    shuffled = write(tmp_path / "new.csv", [["town", "id", "area"], [TOWNS[4], "=1+1", AREAS[4]]])
    (row,) = csv.DictReader(
        io.StringIO(convoy.text("predict", model, shuffled, "--device", device))
    )
    assert row["input"] == "'=1+1"
    assert float(row["value"]) == pytest.approx(convoy.rows("predict", model, data)[4]["value"])
    assert float(row["value"]) == pytest.approx(PRICES[4], abs=10000)


def test_a_named_target_of_text_is_classified(convoy, houses, device, tmp_path):
    flags = ("--target", "town", "--device", device)
    result = convoy.result("train", houses[0], "-o", tmp_path / "m", *flags)
    assert result["classes"][0]["name"] == "Gent"
    assert result["classes"][0]["recall"] == 1


def test_a_bad_cell_is_named_before_training(convoy, tmp_path):
    write(tmp_path / "train.csv", [HEADER, *ROWS])
    write(tmp_path / "val.csv", [HEADER, ROWS[0], ["x", "12o", "Gent", 5.5]])
    message = convoy.refusal("train", tmp_path, "-o", tmp_path / "m")
    assert "val.csv, line 3, column 'area'" in message


def test_a_test_part_without_targets_is_passed_over(convoy, tmp_path):
    write(tmp_path / "train.csv", [HEADER, *ROWS])
    write(tmp_path / "test.csv", [row[:-1] for row in [HEADER, *ROWS[:9]]])
    done = convoy.run("train", tmp_path, "-o", tmp_path / "m", "--steps", 1)
    assert "the test part has no targets" in done.stderr
    assert "on 30 samples (val)" in done.stdout


def test_tables_and_pictures_are_not_mixed_up(convoy, houses, model, data):
    assert "takes pictures" in convoy.refusal("predict", model, houses[0])
    assert "takes a table" in convoy.refusal("eval", houses[1], data)
