import csv

import numpy as np
import pytest
from idx_files import pictures_and_labels
from PIL import Image

PICTURES, LABELS = pictures_and_labels(101)
CLASSES = ["top", "=middle", "bottom"]


def probabilities(convoy, model, *inputs):
    return np.array([row["probabilities"] for row in convoy.rows("predict", model, *inputs)])


def test_a_png_gets_what_eval_and_the_idx_file_give(convoy, model, data, device, tmp_path):
    Image.fromarray(PICTURES[5]).save(tmp_path / "5.png")
    one = convoy.result("predict", model, tmp_path / "5.png", "--device", device)
    assert (one["input"], one["label"]) == (str(tmp_path / "5.png"), CLASSES[LABELS[5]])
    assert one["score"] == max(one["probabilities"])

    everything = probabilities(
        convoy, model, data / "t10k-images-idx3-ubyte.gz", "--device", device
    )
    assert np.log(one["probabilities"]) == pytest.approx(np.log(everything[5]), abs=1e-4)
    loss = -np.log(everything[np.arange(101), LABELS]).mean()
    assert convoy.result("eval", model, data, "--device", device)["loss"] == pytest.approx(loss)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "LA", "P", "I;16"])
def test_every_kind_of_png_gives_the_same(convoy, model, mode, tmp_path):
    plain = Image.fromarray(PICTURES[0])
    other = Image.fromarray(PICTURES[0] * np.uint16(257)) if mode == "I;16" else plain.convert(mode)
    plain.save(tmp_path / "a.png")
    other.save(tmp_path / "b.jpg", "PNG")
    first, second = np.log(probabilities(convoy, model, tmp_path))
    assert second == pytest.approx(first, abs=1e-4)


@pytest.mark.parametrize(("mode", "progressive"), [("L", False), ("RGB", True), ("CMYK", False)])
def test_a_jpeg_decodes_as_in_pillow(convoy, model, mode, progressive, tmp_path):
    Image.fromarray(PICTURES[1]).convert(mode).save(
        tmp_path / "a.JPG", "JPEG", progressive=progressive
    )
    Image.open(tmp_path / "a.JPG").convert("RGB").save(tmp_path / "b.png")
    first, second = np.log(probabilities(convoy, model, tmp_path))
    assert first == pytest.approx(second, abs=0.02)


def test_folders_and_other_sizes(convoy, model, tmp_path):
    (tmp_path / "deep/.hidden").mkdir(parents=True)
    for i, name in enumerate(["a.png", "deep/b ü.jpeg", "z.png", "deep/.hidden/c.png"]):
        Image.fromarray(PICTURES[i]).resize((50 + i, 50)).save(tmp_path / name)
    (tmp_path / "notes.txt").write_text("not a picture")
    rows = convoy.rows("predict", model, tmp_path, "--top", 2)
    assert [row["label"] for row in rows] == CLASSES
    assert all(row["top"][0]["score"] >= row["top"][1]["score"] for row in rows)


def test_csv_output_holds_no_formulas(convoy, model, tmp_path):
    Image.fromarray(PICTURES[1]).save(tmp_path / 'a,"b".png')
    assert convoy.text("predict", model, tmp_path, "-o", tmp_path / "out.csv", "--top", 9) == ""
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert (row["input"], row["label"]) == (str(tmp_path / 'a,"b".png'), "'=middle")
    assert sum(float(row[key]) for key in ("score", "score2", "score3")) == pytest.approx(
        1, abs=1e-5
    )


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_a_truncated_picture_is_named(convoy, model, name, tmp_path):
    path = tmp_path / name
    Image.fromarray(np.vstack(PICTURES)).save(path)
    path.write_bytes(path.read_bytes()[:2000])
    message = convoy.refusal("predict", model, path)
    assert str(path) in message
    assert "truncated" in message or "Premature end" in message


def test_an_input_is_never_replaced(convoy, model, tmp_path):
    Image.fromarray(PICTURES[0]).save(tmp_path / "a.png")
    for output in (tmp_path / "a.png", model):
        assert "would replace an input" in convoy.refusal(
            "predict", model, tmp_path, "-o", output, status=2
        )


def test_the_file_of_class_names_is_never_replaced(convoy, model, data, tmp_path):
    names = tmp_path / "names.txt"
    names.write_text("a\nb\nc\n")
    Image.fromarray(PICTURES[0]).save(tmp_path / "a.png")
    for command in [
        ("predict", model, tmp_path / "a.png", "-o", names),
        ("train", data, "-o", tmp_path / "m", "--log", names),
    ]:
        assert "would replace an input" in convoy.refusal(*command, "--classes", names, status=2)


def test_linked_folders_are_followed_once(convoy, model, tmp_path):
    for name in ("inputs", "elsewhere"):
        (tmp_path / name).mkdir()
    Image.fromarray(PICTURES[0]).save(tmp_path / "elsewhere/a.png")
    (tmp_path / "inputs/link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/loop").symlink_to(tmp_path / "inputs")
    found = convoy.result("predict", model, tmp_path / "inputs")
    assert found["input"] == str(tmp_path / "inputs/link/a.png")
