"""The dense tasks, which answer for each pixel."""

import numpy as np
import pytest
from picture_files import blocks, load, save, write_blocks
from PIL import Image, ImageCms, ImageFilter
from safetensors.numpy import load_file

QUICK = ("--steps", 60, "--batch", 8, "--size", 16)
PALETTE = [0, 0, 0, 1, 1, 1, 250, 0, 0]


def blurred(pixels):
    return Image.fromarray(pixels).filter(ImageFilter.BoxBlur(1))


def is_light(pixels):
    return (pixels[..., 0] > 128).astype(np.uint8)


def with_palette(pixels):
    mask = Image.fromarray(2 * is_light(pixels))
    mask.putpalette(PALETTE)
    return mask


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write_blocks(tmp_path_factory.mktemp("photos"))


@pytest.fixture(scope="module")
def upscaler(convoy, photos, tmp_path_factory):
    path = tmp_path_factory.mktemp("upscaler") / "m"
    convoy.text("train", photos, "-o", path, "--scale", 3, "--steps", 30, "--device", "cpu")
    return path


@pytest.mark.parametrize(
    "task", [("--task", "upscale"), ("--noise", "15:35"), ("--task", "colorize")], ids=str
)
def test_clean_pictures_teach_more_than_the_baseline(convoy, photos, task, device, tmp_path):
    flags = (*task, *QUICK, "--val-fraction", 0.3, "--device", device)
    trained = convoy.result("train", photos, "-o", tmp_path / "m", *flags)
    assert trained["psnr"] > trained["baseline_psnr"] + 1
    scored = convoy.result("eval", tmp_path / "m", photos, "--device", device)
    assert scored == {key: trained[key] for key in scored}


def test_what_predict_writes_has_the_psnr_that_eval_reports(convoy, device, tmp_path):
    data, path = tmp_path / "data", tmp_path / "m"
    write_blocks(data / "input", change=blurred)
    write_blocks(data / "target")
    trained = convoy.result("train", data, "-o", path, *QUICK, "--device", device)
    assert trained["task"] == "translate"
    assert trained["psnr"] > trained["baseline_psnr"] + 0.5

    convoy.text("predict", path, data / "input", "-o", tmp_path / "out", "--device", device)
    scored = convoy.result("eval", path, data, "--split", "all", "--device", device)
    for key, folder in (("psnr", tmp_path / "out"), ("baseline_psnr", data / "input")):
        errors = [(load(folder / f"{i}.png") - load(data / f"target/{i}.png")) for i in range(10)]
        psnr = np.mean([10 * np.log10(255**2 / np.mean(error**2)) for error in errors])
        assert scored[key] == pytest.approx(psnr, abs=0.02)


def test_pairs_of_two_sizes_are_upscaled(convoy, tmp_path):
    write_blocks(tmp_path / "input")
    write_blocks(tmp_path / "target", change=lambda pixels: pixels.repeat(3, 0).repeat(3, 1))
    result = convoy.result("train", tmp_path, "-o", tmp_path / "m", *QUICK)
    assert result["psnr"] > result["baseline_psnr"] + 1
    assert convoy.result("info", tmp_path / "m")["scale"] == 3
    for side, cause in ((32, "neither the 36x36"), (72, "it must be 108x108")):
        save(blocks(0, side, side), tmp_path / "target/4.png")
        assert cause in convoy.refusal("train", tmp_path, "-o", tmp_path / "m")


@pytest.mark.parametrize(
    ("as_mask", "mode"),
    [
        (lambda pixels: is_light(pixels) * 255, "L"),
        (with_palette, "P"),
        (lambda pixels: with_palette(pixels).convert("RGB"), "RGB"),
    ],
)
def test_masks_come_back_in_their_own_form(convoy, as_mask, mode, device, tmp_path):
    data, path, recipe = tmp_path / "data", tmp_path / "m", tmp_path / "r.toml"
    write_blocks(data / "images")
    write_blocks(data / "masks", change=as_mask)
    recipe.write_text("augment = {shift = 3, crop = 0.6}")
    result = convoy.result(
        "train", data, "-o", path, "--recipe", recipe, *QUICK, "--device", device
    )
    assert result["miou"] > 0.85
    convoy.text("predict", path, data / "images/3.png", "-o", tmp_path / "3.png")
    with Image.open(tmp_path / "3.png") as written:
        assert written.mode == mode
        assert mode != "P" or written.getpalette() == PALETTE
    assert np.mean(load(tmp_path / "3.png") == load(data / "masks/3.png")) > 0.9


def test_streamed_patches_are_the_resident_ones(convoy, photos, device, tmp_path):
    for memory in (0, 100):
        (tmp_path / "r.toml").write_text(f"patches_per_read = 4\ndata_memory = {memory}")
        flags = ("--recipe", tmp_path / "r.toml", "--steps", 5, "--deterministic")
        convoy.text(
            "train", photos, "-o", tmp_path / str(memory), "--scale", 2, *flags, "--device", device
        )
    streamed, resident = load_file(tmp_path / "0"), load_file(tmp_path / "100")
    assert all((streamed[name] == resident[name]).all() for name in resident)


def test_twelve_bits_in_sixteen_are_denoised_on_their_own_scale(convoy, tmp_path):
    data = write_blocks(tmp_path / "data", change=lambda pixels: pixels[..., 0] * np.uint16(16))
    result = convoy.result("train", data, "-o", tmp_path / "m", "--noise", 25, *QUICK)
    assert result["baseline_psnr"] == pytest.approx(20 * np.log10(255 / 25), abs=0.6)
    assert result["psnr"] > result["baseline_psnr"] + 2
    convoy.text("predict", tmp_path / "m", data / "0.png", "-o", tmp_path / "out.tif")
    written = load(tmp_path / "out.tif")
    assert written.mean() == pytest.approx(load(data / "0.png").mean(), rel=0.03)
    assert len(np.unique(written)) > 256

    convoy.text(
        "predict",
        tmp_path / "m",
        save(blocks(0) // 16, tmp_path / "c.png"),
        "-o",
        tmp_path / "d.png",
    )
    assert np.abs(load(tmp_path / "d.png") - blocks(0) // 16).mean() < 1


def test_results_are_upright_and_keep_depth_alpha_and_profile(convoy, upscaler, tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    turned = Image.Exif()
    turned[0x0112] = 6
    inputs, pixels = tmp_path / "in", blocks(0, 10, 20)
    save(pixels, inputs / "a/turned.JPG", format="JPEG", exif=turned, icc_profile=profile)
    save(np.dstack([pixels, np.full((10, 20), 77, np.uint8)]), inputs / "a/b/clear.png")
    save(pixels[..., 0], inputs / "grey.bmp")
    save(pixels[..., 0] * np.uint16(257), inputs / "deep.tiff")
    save(pixels[:1, :1], inputs / "v1.2.png")
    rows = convoy.rows("predict", upscaler, inputs, "-o", tmp_path / "out")

    found = {}
    for row in rows:
        with Image.open(row["output"]) as picture:
            name = row["output"].removeprefix(f"{tmp_path}/out/")
            found[name] = (picture.mode, picture.size, picture.info.get("icc_profile"))
    assert found == {
        "a/turned.png": ("RGB", (30, 60), profile),
        "a/b/clear.png": ("RGBA", (60, 30), None),
        "grey.png": ("L", (60, 30), None),
        "deep.png": ("I;16", (60, 30), None),
        "v1.2.png": ("RGB", (3, 3), None),
    }
    assert (load(tmp_path / "out/a/b/clear.png")[..., 3] == 77).all()
    assert (
        np.abs(load(tmp_path / "out/deep.png") / 257 - load(tmp_path / "out/grey.png")).max() < 0.51
    )


def test_grey_pictures_are_colorized(convoy, photos, tmp_path):
    convoy.text("train", photos, "-o", tmp_path / "m", "--task", "colorize", *QUICK)
    grey = save(Image.fromarray(blocks(99)).convert("L"), tmp_path / "grey.png")
    convoy.text("predict", tmp_path / "m", grey, "-o", tmp_path / "colour.png")
    before = np.abs(load(grey)[..., None] - blocks(99)).mean()
    assert np.abs(load(tmp_path / "colour.png") - blocks(99)).mean() < before / 2


def test_tiles_leave_no_seam(convoy, upscaler, device, tmp_path):
    picture = save(blocks(1, 150, 111), tmp_path / "in.png")
    for side in (40, 1000):
        output = tmp_path / f"{side}.png"
        convoy.text("predict", upscaler, picture, "-o", output, "--tile", side, "--device", device)
    assert np.abs(load(tmp_path / "40.png") - load(tmp_path / "1000.png")).max() <= 1


def test_outputs_replace_no_input_and_do_not_collide(convoy, upscaler, tmp_path):
    inputs = tmp_path / "in"
    save(blocks(0), inputs / "a.png")
    (tmp_path / "alias").symlink_to(inputs)

    def refusal(output):
        return convoy.refusal("predict", upscaler, inputs, "-o", output, status=2)

    assert "would replace an input" in refusal(tmp_path / "alias")
    save(blocks(1), inputs / "a.jpg")
    assert "would both be written" in refusal(tmp_path / "out")
    assert "give a folder" in refusal(tmp_path / "out.png")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["alias", "in"]


def test_data_that_does_not_suit_the_task_is_refused(convoy, photos, tmp_path):
    def refusal(data, *flags, status=1):
        return convoy.refusal("train", data, "-o", tmp_path / "m", *flags, status=status)

    assert "give --task" in refusal(photos, status=2)
    assert "--noise" in refusal(photos, "--task", "denoise")
    assert "masks or outlines" in refusal(photos, "--task", "segment")
    assert "the task, upscale, needs [3, 32, 32]" in refusal(
        photos, "--scale", 2, "--model", "unet"
    )
    grey = write_blocks(tmp_path / "grey", change=lambda pixels: pixels[..., 0])
    assert "no colour pictures" in refusal(grey, "--task", "colorize")


def test_the_stored_recipe_repeats_a_run_that_can_go_on(convoy, photos, upscaler, tmp_path):
    (tmp_path / "r.toml").write_text(convoy.text("info", upscaler, "--recipe"))
    flags = ("-o", tmp_path / "m", "--device", "cpu")
    first = convoy.result("train", photos, "--recipe", tmp_path / "r.toml", *flags)
    assert (tmp_path / "m").read_bytes() == upscaler.read_bytes()
    assert (
        convoy.result("train", photos, "--model", upscaler, "--steps", 30, *flags)["psnr"]
        > first["psnr"]
    )


def test_noisy_floats_take_their_white_from_the_clean_ones(convoy, tmp_path):
    clean = np.stack([blocks(i) for i in range(10)]) / 226
    noisy = clean + np.random.default_rng(0).normal(0, 0.2, clean.shape)
    np.savez(tmp_path / "d.npz", x=noisy, y=clean)
    flags = ("-o", tmp_path / "m", "--task", "denoise", *QUICK)
    result = convoy.result("train", tmp_path / "d.npz", *flags)
    assert result["baseline_psnr"] == pytest.approx(20 * np.log10(1 / 0.2), abs=1)
    assert result["psnr"] > result["baseline_psnr"] + 3


def test_a_task_that_makes_its_inputs_learns_from_the_targets_of_pairs(convoy, photos, tmp_path):
    write_blocks(tmp_path / "input", change=lambda pixels: pixels[..., 0])
    write_blocks(tmp_path / "target")
    flags = ("-o", tmp_path / "m", "--task", "colorize", "--steps", 2, "--device", "cpu")
    of_pairs = convoy.result("train", tmp_path, *flags)
    assert of_pairs["psnr"] == convoy.result("train", photos, *flags)["psnr"]


def test_masks_that_cannot_be_used_are_found_before_training(convoy, tmp_path):
    data, flags = tmp_path / "data", ("-o", tmp_path / "m", "--steps", 1)
    for part, low in (("train", 0), ("val", 7)):
        write_blocks(data / part / "images", seed=2 * low)
        write_blocks(data / part / "labels", change=lambda pixels, low=low: is_light(pixels) + low)
    assert "no validation mask has" in convoy.refusal("train", data, *flags)
    save(is_light(blocks(0)), data / "train/labels/5.png")
    assert "5.png is 32x32, but it must be 37x35" in convoy.text("info", data)
    assert convoy.result("train", data / "train", *flags, "--skip-bad")["skipped"] == 1
    arguments = ("predict", tmp_path / "m", data / "val/images/0.png", "-o", tmp_path / "0.jpg")
    assert "JPEG would blur" in convoy.refusal(*arguments, status=2)


def test_the_default_folder_is_no_input(convoy, upscaler, tmp_path, monkeypatch):
    monkeypatch.chdir(save(blocks(0), tmp_path / "a.jpg").parent)
    for _ in range(2):
        assert convoy.result("predict", upscaler, ".")["output"] == "predictions/a.png"
