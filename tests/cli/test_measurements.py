"""TIFF files of floats, of signed numbers and of any bands, from training to export."""

import base64
import io
import json
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx_files import checked_runner, metadata_of
from picture_files import blocks, load, save
from PIL import Image
from programs import run
from safetensors.numpy import load_file
from tiff_files import load_tiff, save_tiff

CPU = ("--device", "cpu", "--threads", 1)
BRIEFLY = ("--steps", 3, "--batch", 4, *CPU)


def heights(seed, kind="f4"):
    """Metres, some below the sea."""
    return (blocks(seed)[..., 0] * 7.25 - 500).astype(kind)


def bands(seed, count=6):
    return np.dstack([blocks(seed + 100 * k)[..., 0] for k in range(count)]).astype("u2") * 16


def write_two_classes(folder, make, count=12, **options):
    for i in range(count):
        save_tiff(make(i), folder / f"{'ab'[i % 2]}/{i}.tif", **options)
    return folder


def write_pairs(folder, make, partners, make_partner, count=8, **options):
    inputs = "images" if partners == "masks" else "input"
    for i in range(count):
        save_tiff(make(i), folder / f"{inputs}/{i}.tif", **options)
        save_tiff(make_partner(i), folder / f"{partners}/{i}.tif")
    return folder


def probabilities(convoy, model, *files):
    return [row["probabilities"] for row in convoy.rows("predict", model, *files, *CPU)]


def exported(convoy, model):
    """What a caller computes who goes by the file's metadata, from [H, W, C]."""
    path = model.with_suffix(".onnx")
    convoy.text("export", model, "-o", path)
    metadata, runner = metadata_of(path), checked_runner(path)

    def answer(levels):
        x = np.atleast_3d(levels) / float(metadata.get("white", 65535))
        x = np.where(np.isnan(x), json.loads(metadata.get("fill", "0")), x)
        y = runner(np.float32(x.transpose(2, 0, 1)[None]))[0]
        return y * float(metadata.get("output_white", 1))

    return answer


@pytest.mark.parametrize(
    "make",
    [
        lambda i: heights(i) + i % 2 * 600,
        lambda i: heights(i, "i2") - 3000 + i % 2 * 600,
        lambda i: (heights(i, "f8") + i % 2 * 600) * 1e-12,
        lambda i: np.dstack([heights(i) * 30, np.full((32, 32), 1 + i % 2, "f4") / 1000]),
        lambda i: np.dstack([bands(i, 4), np.full((32, 32), 900 + i % 2 * 900, "u2")]),
    ],
    ids=["floats", "negative", "tiny", "a faint band", "the fifth band"],
)
def test_a_classifier_learns_on_any_scale_and_exports_it(convoy, make, tmp_path):
    data, model = write_two_classes(tmp_path / "data", make, 40), tmp_path / "m"
    flags = ("--steps", 60, "--batch", 8, "--lr", 0.01, "--val-fraction", 0.3, *CPU)
    assert convoy.result("train", data, "-o", model, *flags)["accuracy"] == 1
    (expected,) = probabilities(convoy, model, data / "b/1.tif")
    assert_allclose(exported(convoy, model)(make(1)), expected, atol=1e-5)


def test_the_type_that_holds_the_numbers_does_not_matter(convoy, tmp_path):
    data = write_two_classes(tmp_path / "data", lambda i: heights(i, "i2"))
    convoy.text("train", data, "-o", tmp_path / "m", *BRIEFLY)
    low = np.abs(heights(0, "i2")) // 16  # by itself, it would pass for a picture of bytes
    kinds = ["i1", "i2", "i4", "i8", "u4", "u8", "f2", "f4", "f8"]
    files = [save_tiff(low.astype(kind), tmp_path / f"{kind}.tif") for kind in kinds]
    np.save(tmp_path / "low.npy", low[None])
    first, *others = probabilities(convoy, tmp_path / "m", *files, tmp_path / "low.npy")
    assert_allclose(others, [first] * len(kinds), atol=1e-6)


def with_gap(levels, marker):
    levels = levels.copy()
    levels[4:9, 3:20] = marker
    return levels


def test_missing_data_is_the_training_mean_however_it_is_marked(convoy, tmp_path):
    data, model = tmp_path / "data", tmp_path / "m"
    write_two_classes(data, lambda i: with_gap(heights(i), np.nan))
    done = convoy.run("train", data, "-o", model, *BRIEFLY)
    assert done.returncode == 0
    assert re.search(r"missing data .* in 12 pictures, such as .*0\.tif", done.stderr)
    info = convoy.result("info", model)
    mean = info["fill"][0] * info["white"]
    assert mean == pytest.approx(np.mean([heights(i) for i in range(12)]), rel=0.1)

    marks = [(np.nan, None), (-np.inf, None), (-3.4e38, None), (-9999, None), (7777, 7777)]
    files = [
        save_tiff(with_gap(heights(0), marker), tmp_path / f"{k}.tif", no_data=declared)
        for k, (marker, declared) in enumerate([*marks, (mean, None), (7777, None)])
    ]
    *gapped, filled, undeclared = probabilities(convoy, model, *files)
    assert_allclose(gapped, [filled] * len(marks), atol=1e-6)
    assert undeclared != pytest.approx(filled, abs=1e-6)
    assert_allclose(exported(convoy, model)(with_gap(heights(0), np.nan)), filled, atol=1e-5)


def test_missing_data_is_refused_in_targets_and_by_a_model_that_has_met_none(convoy, tmp_path):
    data, model = write_pairs(tmp_path / "data", heights, "target", heights), tmp_path / "m"
    gapped = save_tiff(with_gap(heights(3), np.nan), data / "target/3.tif")
    assert f"{gapped}: a target cannot have missing" in convoy.refusal("train", data, "-o", model)
    convoy.text("train", data, "-o", model, "--skip-bad", *BRIEFLY)
    refusal = convoy.refusal("predict", model, gapped, "-o", tmp_path / "out", *CPU)
    assert f"{gapped}: it has missing data" in refusal


def test_a_gap_in_the_validation_part_alone_is_filled(convoy, tmp_path):
    write_two_classes(tmp_path / "data/train", heights)
    write_two_classes(tmp_path / "data/val", lambda i: with_gap(heights(50 + i), np.nan), 4)
    trained = convoy.result("train", tmp_path / "data", "-o", tmp_path / "m", *BRIEFLY)
    assert trained["samples"] == 4
    assert np.isfinite(trained["loss"])


def classes_of(seed):
    return (bands(seed)[..., 5] > 2000).astype("u1")


def test_a_segmenter_of_bands_streams_tiles_reports_and_exports(convoy, tmp_path):
    data, model = tmp_path / "data", tmp_path / "m"
    write_pairs(data, bands, "masks", classes_of, as_colour=True, planar=True)
    flags = ("--steps", 80, "--batch", 4, "--size", 16, *CPU)
    trained = convoy.result("train", data, "-o", model, *flags, "--report", tmp_path / "r.html")
    assert trained["miou"] > 0.8
    (recipe := tmp_path / "recipe.toml").write_text("data_memory = 0")
    convoy.text("train", data, "-o", tmp_path / "streamed", *flags, "--recipe", recipe)
    for name, tensor in load_file(tmp_path / "streamed").items():
        assert_array_equal(tensor, load_file(model)[name])

    first = re.search(r'image/png;base64,([^"]+)', (tmp_path / "r.html").read_text())[1]
    shown = np.array(Image.open(io.BytesIO(base64.b64decode(first))))
    assert (shown.min((0, 1)).tolist(), shown.max((0, 1)).tolist()) == ([0] * 3, [255] * 3)

    scene = np.tile(bands(1), (2, 12, 1))
    save_tiff(scene, tmp_path / "scene.tif")
    out = tmp_path / "scene.png"
    convoy.text("predict", model, tmp_path / "scene.tif", "-o", out, "--tile", 64, *CPU)
    assert_array_equal(load(out), exported(convoy, model)(scene).argmax(0))


@pytest.mark.parametrize(("kind", "void"), [("i2", -1), ("i4", -9999), ("f8", np.nan)])
def test_masks_may_be_signed_or_floats_with_a_void(convoy, kind, void, tmp_path):
    data = write_pairs(
        tmp_path / "data", heights, "masks", lambda i: with_gap(classes_of(i).astype(kind), void)
    )
    trained = convoy.result("train", data, "-o", tmp_path / "m", *BRIEFLY)
    assert [row["name"] for row in trained["classes"]] == ["0", "1"]
    assert sum(row["count"] for row in trained["classes"]) == trained["samples"] * (1024 - 5 * 17)
    blurred = save_tiff(classes_of(0) / 2, data / "masks/0.tif")
    assert f"{blurred}: a mask needs whole numbers" in convoy.refusal(
        "train", data, "-o", tmp_path / "n"
    )


def test_a_regression_takes_bands_from_a_list(convoy, tmp_path):
    for i in range(12):
        save_tiff(bands(i, 2), tmp_path / f"{i}.tif")
    rows = "".join(f"{i}.tif,{i * 1.5}\n" for i in range(12))
    (tmp_path / "yields.csv").write_text("file,yield\n" + rows)
    model = tmp_path / "m"
    assert (
        convoy.result("train", tmp_path / "yields.csv", "-o", model, *BRIEFLY)["task"] == "regress"
    )
    value = convoy.result("predict", model, tmp_path / "3.tif", *CPU)["value"]
    assert exported(convoy, model)(bands(3, 2)) == pytest.approx([value], rel=1e-4)


def test_float_targets_come_back_in_their_own_units(convoy, build, tmp_path):
    data, model = tmp_path / "data", tmp_path / "m"
    for i in range(8):
        save(blocks(i), data / f"input/{i}.png")
        save_tiff(heights(i), data / f"target/{i}.tif")
    flags = ("--steps", 60, "--batch", 8, "--size", 16, "--report", tmp_path / "r.html", *CPU)
    trained = convoy.result("train", data, "-o", model, *flags)
    assert trained["psnr"] > trained["baseline_psnr"] + 6

    convoy.text("predict", model, data / "input", "-o", tmp_path / "out", *CPU)
    results = [np.array(Image.open(tmp_path / f"out/{i}.tif")) for i in range(8)]
    assert results[0].min() < 0
    peak = max(np.abs(heights(i)).max() for i in range(8))
    errors = [np.mean((result - heights(i)) ** 2) for i, result in enumerate(results)]
    scored = convoy.result("eval", model, data, "--split", "all", *CPU)
    assert scored["psnr"] == pytest.approx(np.mean(10 * np.log10(peak**2 / errors)), abs=0.01)
    assert_allclose(exported(convoy, model)(blocks(0) * 257.0)[0], results[0], atol=0.01)
    for line in run(build / "bin/convoy_answers", model, data / "input/0.png", "cpu").splitlines():
        assert_allclose(json.loads(line), results[0].ravel(), atol=0.01)
    refusal = convoy.refusal("predict", model, data / "input/0.png", "-o", tmp_path / "a.png")
    assert "only TIFF holds floats" in refusal


@pytest.mark.parametrize("task", [("--task", "upscale"), ("--noise", 10)], ids=str)
def test_restored_bands_are_written_as_tiff(convoy, build, task, tmp_path):
    for i in range(6):
        save_tiff(bands(i, 5), tmp_path / f"data/{i}.tif")
    model, first = tmp_path / "m", tmp_path / "data/0.tif"
    convoy.text(
        "train", tmp_path / "data", "-o", model, *task, "--report", tmp_path / "r.html", *BRIEFLY
    )
    convoy.text("predict", model, first, "-o", tmp_path / "out", *CPU)
    result = load_tiff(tmp_path / "out/0.tif")
    assert result.dtype == np.uint16
    expected = exported(convoy, model)(bands(0, 5)).transpose(1, 2, 0).clip(0, 1) * 65535
    assert_allclose(result, expected, atol=0.51)
    for line in run(build / "bin/convoy_answers", model, first, "cpu").splitlines():
        assert_allclose(json.loads(line), result.ravel(), atol=1)


def test_an_empty_fourth_band_is_still_a_band_among_others(convoy, tmp_path):
    data, model = tmp_path / "data", tmp_path / "m"
    write_two_classes(data, lambda i: bands(i, 4), as_colour=True)
    dark = bands(0, 4) * np.uint16([1, 1, 1, 0])
    as_rgbx = save_tiff(dark, data / "a/0.tif", as_colour=True)
    convoy.text("train", data, "-o", model, *BRIEFLY)
    first, second = probabilities(convoy, model, as_rgbx, save_tiff(dark, tmp_path / "bands.tif"))
    assert first == second


def test_the_picture_with_other_bands_is_the_one_that_is_named(convoy, tmp_path):
    data, model = write_two_classes(tmp_path / "data", lambda i: bands(i, 3)), tmp_path / "m"
    odd = save_tiff(bands(0), data / "a/0.tif")
    assert f"{odd}: it has 6 channels, and most" in convoy.refusal("train", data, "-o", model)
    convoy.text("train", data, "-o", model, "--skip-bad", *BRIEFLY)
    assert f"{odd}: it has 6 channels, and not 3" in convoy.refusal("predict", model, odd, *CPU)
