"""Classifying and regressing pictures, from folders and lists as people have them."""

import json

import numpy as np
import pytest
from idx_files import pictures_and_labels
from picture_files import CLASSES, blocks, save, write_classes
from PIL import Image
from safetensors.numpy import load_file

QUICK = ("--steps", 30, "--batch", 16, "--lr", 0.02, "--device", "cpu")
ORIENTATION = 0x0112
STORED_AS = {
    1: None,
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def weights(path):
    return {name: values.tolist() for name, values in load_file(path).items()}


def test_untidy_folders_train_the_same_model_as_tidy_ones(convoy, tmp_path):
    tidy, untidy = write_classes(tmp_path / "tidy", 48), tmp_path / "un tidy é"
    formats = ["PNG", "TIFF", "PNG", "BMP", "PNG", "PPM", "PNG"]
    for i, (pixels, label) in enumerate(zip(*pictures_and_labels(48), strict=True)):
        picture, kind, exif = Image.fromarray(pixels), formats[i % 7], Image.Exif()
        if kind == "PNG" and i % 8:
            exif[ORIENTATION] = i % 8 + 1
            picture = picture.transpose(STORED_AS[i % 8 + 1])
        save(picture, untidy / CLASSES[label] / "inner" / f"IMG_{i}.JPG", format=kind, exif=exif)
    for junk in (".DS_Store", "top/._a.jpg", "__MACOSX/top/a.jpg", "top/Thumbs.db", "top/a.txt"):
        (untidy / junk).parent.mkdir(parents=True, exist_ok=True)
        (untidy / junk).write_text("junk")
    save(pixels, untidy / ".ipynb_checkpoints/a.png")
    for folder in (tidy, untidy):
        convoy.text("train", folder, "-o", folder.with_suffix(".m"), *QUICK)
    assert weights(tidy.with_suffix(".m")) == weights(untidy.with_suffix(".m"))


def test_streaming_and_threads_change_no_batch(convoy, device, tmp_path):
    folder = write_classes(tmp_path / "data", 48)
    augment = "augment = {flip = true, shift = 1, crop = 0.5, colour = 0.2, cutout = 3}\n"
    for name, memory in (("held", 100), ("streamed", 0)):
        (tmp_path / "r.toml").write_text(f"{augment}data_memory = {memory}")
        flags = ("--recipe", tmp_path / "r.toml", "--steps", 9, "--batch", 8, "--deterministic")
        done = convoy.run("train", folder, "-o", tmp_path / name, *flags, "--device", device)
        assert ("data streamed" in done.stderr) == (name == "streamed")
    assert weights(tmp_path / "held") == weights(tmp_path / "streamed")


def test_classes_are_matched_by_name(convoy, tmp_path):
    write_classes(tmp_path / "data/train", 90)
    write_classes(tmp_path / "data/val", 30, ["top", "new", None])
    done = convoy.run("train", tmp_path / "data", "-o", tmp_path / "m", *QUICK, "--json")
    result = json.loads(done.stdout)
    assert (result["samples"], result["unknown"], result["accuracy"]) == (10, 10, 1)
    assert done.stderr.count("unknown to training are not scored: new (10 samples)") == 1
    write_classes(tmp_path / "other", 3, ["x", "y", "z"])
    assert "none of the labels" in convoy.refusal("eval", tmp_path / "m", tmp_path / "other")


def test_a_truncated_picture_stops_everything_unless_it_is_skipped(convoy, tmp_path):
    folder, path = write_classes(tmp_path / "data", 30), tmp_path / "m"
    bad = folder / "top/3.png"
    bad.write_bytes(bad.read_bytes()[:100])
    assert str(bad) in convoy.refusal("train", folder, "-o", path, *QUICK)
    trained = convoy.result("train", folder, "-o", path, "--skip-bad", *QUICK)
    assert trained["skipped"] == 1
    assert str(bad) in convoy.refusal("eval", path, folder)
    scored = convoy.result("eval", path, folder, "--skip-bad", "--device", "cpu")
    assert scored == {key: trained[key] for key in scored}
    assert str(bad) in convoy.refusal("predict", path, folder, "-o", tmp_path / "out.csv")
    assert not (tmp_path / "out.csv").exists()
    assert len(convoy.rows("predict", path, folder, "--skip-bad")) == 29

    (folder / "top/notes.txt").write_text("no picture")
    found = convoy.result("info", folder)
    assert [row["file"] for row in found["unreadable"]] == [str(bad)]
    assert [row["file"] for row in found["skipped"]] == [str(folder / "top/notes.txt")]
    assert [row["count"] for row in found["classes"]] == [10, 10, 9]


def test_a_picture_in_another_format_stops_everything_unless_it_is_skipped(convoy, tmp_path):
    folder, path = write_classes(tmp_path / "data", 30), tmp_path / "m"
    other = save(blocks(0), folder / "top/texture.tga")
    commands = [
        ("train", folder, "-o", path, *QUICK),
        ("eval", path, folder),
        ("predict", path, folder),
    ]
    for command in commands:
        assert f"{other}: its format is TGA" in convoy.refusal(*command)
        lenient = convoy.run(*command, "--skip-bad")
        assert lenient.returncode == 0
        assert str(other) in lenient.stderr
    assert [row["file"] for row in convoy.result("info", folder)["unreadable"]] == [str(other)]


@pytest.mark.parametrize("kind", ["TIFF", "PNG", "MPO", "WEBP"])
def test_a_file_of_several_pictures_is_refused(convoy, model, kind, tmp_path):
    further = [Image.fromarray(blocks(1))]
    path = save(blocks(0), tmp_path / "a.jpg", format=kind, save_all=True, append_images=further)
    assert "as a file of its own" in convoy.refusal("predict", model, path)


def test_differences_below_eight_bits_are_learnt(convoy, tmp_path):
    for i, (pixels, label) in enumerate(zip(*pictures_and_labels(90), strict=True)):
        save(np.uint16(2000) + pixels // 4, tmp_path / "data" / CLASSES[label] / f"{i}.tif")
    assert convoy.result("train", tmp_path / "data", "-o", tmp_path / "m", *QUICK)["accuracy"] == 1


def test_skewed_classes_are_balanced_only_if_asked(convoy, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (2000, 2, 2), np.uint8)
    np.savez(tmp_path / "d.npz", x=noise, y=np.arange(2000) % 10 == 0)
    recipe, path = tmp_path / "r.toml", tmp_path / "m"
    for setting, share in (("balance = true", 0.5), ("", 0.9)):
        recipe.write_text(f'layers = [{{type = "linear"}}]\nlr = 0.05\n{setting}')
        result = convoy.result("train", tmp_path / "d.npz", "-o", path, "--recipe", recipe)
        assert result["baseline_accuracy"] == 0.9
        rows = convoy.rows("predict", path, tmp_path / "d.npz")
        assert np.mean([row["probabilities"][0] for row in rows]) == pytest.approx(share, abs=0.03)


def test_large_pictures_keep_their_frame_with_a_warning(convoy, tmp_path):
    for i in range(4):
        save(np.full((300, 600), 50 * i, np.uint8), tmp_path / f"data/{i % 2}/{i}.png")
    done = convoy.run("train", tmp_path / "data", "-o", tmp_path / "m", "--steps", 1)
    assert "shrink 4 times, to 64x128" in done.stderr


def test_a_list_of_pictures_with_numbers_is_regressed(convoy, device, tmp_path):
    rows = ["file,height,photographer"]
    for i in range(120):
        pixels = np.zeros((12, 12), np.uint8)
        pixels[: i % 12] = 200
        rows.append(f"{save(pixels, tmp_path / f'images/{i}.png').name},{i % 12 + 0.5},x")
    (tmp_path / "list.csv").write_text("\n".join(rows))
    data, path = tmp_path / "list.csv", tmp_path / "m"
    flags = ("--target", "height", "--steps", 100, "--device", device)
    trained = convoy.result("train", data, "-o", path, *flags)
    assert trained["task"] == "regress"
    assert trained["rmse"] < trained["baseline_rmse"] / 5
    assert convoy.result("eval", path, data, "--device", device)["rmse"] == trained["rmse"]
    value = convoy.result("predict", path, tmp_path / "images/7.png")["value"]
    assert value == pytest.approx(7.5, abs=1)


def test_the_report_and_the_log_tell_of_the_run(convoy, tmp_path):
    folder = write_classes(tmp_path / "data", 60, ["<script>", "b", "c"])
    page = tmp_path / "run.html"
    flags = ("--epochs", 3, "--batch", 9, "--device", "cpu")
    result = convoy.result("train", folder, "-o", tmp_path / "m", "--report", page, *flags)
    assert "&lt;script&gt;" in page.read_text()
    assert "<script" not in page.read_text()
    epochs = [json.loads(line) for line in (tmp_path / "run.log.jsonl").read_text().splitlines()]
    assert [(row["epoch"], row["step"]) for row in epochs] == [(1, 6), (2, 12), (3, 18)]
    assert epochs[-1]["accuracy"] == result["accuracy"]
    assert epochs[0]["loss"] != epochs[1]["loss"]

    convoy.text("train", folder, "-o", tmp_path / "unwatched", *flags)
    assert (tmp_path / "m").read_bytes() == (tmp_path / "unwatched").read_bytes()
    for report, cause in ((tmp_path / "n", "different names"), (folder / "b/1.png", "an input")):
        refused = convoy.refusal(
            "train", folder, "-o", tmp_path / "n", "--report", report, "--force", status=2
        )
        assert cause in refused


def test_what_may_be_a_misunderstanding_gets_a_warning(convoy, tmp_path):
    for i in range(4):
        save(blocks(i)[..., 0] * np.uint16(257), tmp_path / f"data/noisy/{i}.png")
        save(blocks(4 + i)[..., 0] * np.uint16(257), tmp_path / f"data/clean/{i}.png")
        save(blocks(i)[..., 0] * np.uint16(16), tmp_path / f"val/{i % 2}/{i}.png")
    (tmp_path / "data/clean/notes.txt").write_text("From Tuesday.")
    flags = ("-o", tmp_path / "m", "--val", tmp_path / "val", "--steps", 1)
    said = convoy.run("train", tmp_path / "data", *flags).stderr
    for warning in ("left out 1 file", "'0' is 'clean'", "number of bits"):
        assert warning in said
    assert "number of bits" in convoy.run("predict", tmp_path / "m", tmp_path / "val").stderr


def test_predictions_replace_only_predictions_among_the_inputs(convoy, model, tmp_path):
    save(blocks(0), tmp_path / "a.png")
    (tmp_path / "labels.csv").write_text("file,label\na.png,top\nlost.png,top\n")
    refused = convoy.refusal("predict", model, tmp_path, "-o", tmp_path / "labels.csv", status=2)
    assert "--force" in refused
    for _ in range(2):
        convoy.text("predict", model, tmp_path, "-o", tmp_path / "out.JSON")
    assert json.loads((tmp_path / "out.JSON").read_text())["input"] == str(tmp_path / "a.png")
    listed = convoy.run("predict", model, tmp_path / "labels.csv", "--skip-bad")
    assert len(listed.stdout.splitlines()) == 1
    assert "skipped  1 picture" in listed.stderr
    np.save(tmp_path / "one.npy", blocks(0))
    assert "one colour picture" in convoy.refusal("predict", model, tmp_path / "one.npy")
