"""HEIC, AVIF and GIF, seen through a model that changes nothing."""

import io
import struct
from dataclasses import replace

import numpy as np
import pytest
from heif_files import (
    ALPHA,
    CODECS,
    DEPTH,
    Item,
    auxiliary,
    box,
    compressed,
    grid,
    heif_file,
    patches,
)
from numpy.testing import assert_allclose, assert_array_equal
from onnx_graphs import make_model, saved
from picture_files import blocks, load, save, write_classes
from PIL import ExifTags, Image, ImageCms, ImageOps
from tiff_files import load_tiff

BRIEFLY = ("--steps", 2, "--batch", 4, "--device", "cpu", "--threads", 1)
each_codec = pytest.mark.parametrize("codec", CODECS)


class Copier:
    def __init__(self, convoy, folder, suffix=".png"):
        self.convoy, self.file, self.copy = convoy, folder / "picture", folder / f"copy{suffix}"
        model = saved(make_model("y = Relu(x)"), folder)
        self.arguments = ("predict", model, self.file, "-o", self.copy, "--task", "translate")
        self.arguments += ("--mean", 0, "--deviation", 1, "--device", "cpu", "--threads", 1)

    def __call__(self, data):
        self.file.write_bytes(data)
        self.convoy.text(*self.arguments)
        return load(self.copy) if self.copy.suffix == ".png" else load_tiff(self.copy)

    def refusal(self, data, **environment):
        self.file.write_bytes(data)
        message = self.convoy.refusal(*self.arguments, **environment)
        assert f"cannot read {self.file}: " in message
        return message


@pytest.fixture
def decoded(convoy, tmp_path):
    return Copier(convoy, tmp_path)


def encoded(picture, kind, **options):
    picture.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def assert_shows(actual, expected, white=255):
    """In the middles of the patches, to the 3 levels of 255 that YCbCr and its compression cost."""
    assert actual.shape == expected.shape
    assert_allclose(actual[16::32, 16::32], expected[16::32, 16::32], atol=3 * white / 255)


@each_codec
@pytest.mark.parametrize("channels", [1, 3])
def test_grey_and_colour_are_read(decoded, codec, channels):
    pixels = patches(channels)
    assert_shows(decoded(heif_file(codec, [compressed(pixels, codec)])), pixels)


@each_codec
@pytest.mark.parametrize("bits", [10, 12])
def test_deep_pictures_fill_sixteen_bits_and_can_be_mirrored(convoy, codec, bits, tmp_path):
    decoded = Copier(convoy, tmp_path, ".tif")  # Pillow reads no 16-bit colour
    levels = (patches().astype(int) << (bits - 8)) + 1
    item = compressed(levels, codec, bits).having(box(b"imir", b"\1"))
    expected = np.fliplr(levels) * 65535 / (2**bits - 1)
    assert_shows(decoded(heif_file(codec, [item])), expected, 65535)


@each_codec
def test_grey_on_videos_scale_is_widened(decoded, codec):
    item = compressed(patches(1), codec)
    narrow = tuple(one[:-1] + b"\0" if one[4:8] == b"colr" else one for one in item.properties)
    expected = (patches(1) - 16.0) * 255 / 219
    assert_shows(decoded(heif_file(codec, [replace(item, properties=narrow)])), expected)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_applied_once_as_pillow_does(decoded, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    picture = Image.fromarray(np.dstack([patches(), patches(1, seed=1)]))
    data = encoded(picture, "AVIF", exif=exif, quality=100)
    assert_shows(decoded(data), np.array(ImageOps.exif_transpose(Image.open(io.BytesIO(data)))))


@each_codec
def test_a_crop_counts_before_or_after_a_turn(decoded, codec):
    pixels, turn = patches(), box(b"irot", b"\1")
    item = compressed(pixels, codec)

    def middle(height, width):
        return box(b"clap", struct.pack(">8I", width, 1, height, 1, 0, 1, 0, 1))

    for steps in ((middle(64, 64), turn), (turn, middle(64, 64))):
        assert_shows(decoded(heif_file(codec, [item.having(*steps)])), np.rot90(pixels[:, 32:96]))


@each_codec
def test_alpha_turns_with_its_picture_and_is_not_premultiplied(decoded, codec):
    colours, alpha = patches(), np.where(patches(1, seed=2) > 128, 255, 170)
    items = [
        compressed((colours * (alpha[..., None] / 255)).round(), codec).having(box(b"irot", b"\1")),
        auxiliary(compressed(alpha, codec), ALPHA),
    ]
    data = heif_file(codec, items, [(b"auxl", 2, 1), (b"prem", 1, 2)])
    assert_shows(decoded(data), np.rot90(np.dstack([colours, alpha])))


@each_codec
@pytest.mark.parametrize("hides_tiles", [True, False])
def test_a_phones_photograph_is_one_picture(decoded, codec, hides_tiles):
    """Tiles, a thumbnail, and a depth map and EXIF that an HDR version shares; then a video."""
    pixels, other = patches(), compressed(patches(1, seed=3), codec)
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    tiles = [compressed(half, codec) for half in np.hsplit(pixels, 2)]
    items = [
        grid(1, 2, 60, 120).having(box(b"colr", b"prof", profile), box(b"irot", b"\3")),
        *(replace(tile, is_hidden=hides_tiles) for tile in tiles),
        other,
        auxiliary(other, DEPTH),
        other,
        Item(b"tmap", bytes(8), grid(1, 1, 60, 120).properties),
        Item(b"Exif", bytes(4) + b"MM\0*" + bytes(10), is_hidden=True),
    ]
    references = [
        (b"dimg", 1, 2, 3),
        (b"thmb", 4, 1, 7),
        (b"auxl", 5, 1, 7),
        (b"dimg", 7, 1, 6),
        (b"cdsc", 8, 1, 7),
    ]
    data = heif_file(codec, items, references) + box(b"mpvd", bytes(40)) + b"a maker's own trailer"
    assert_shows(decoded(data), np.rot90(pixels[:60, :120], -1))
    with Image.open(decoded.copy) as copy:
        assert copy.info["icc_profile"] == profile


@each_codec
def test_a_second_picture_is_refused_unless_it_is_smaller(decoded, codec):
    pixels = patches()
    whole, half = compressed(pixels, codec), compressed(pixels[:, :64], codec)
    assert_shows(decoded(heif_file(codec, [whole, half])), pixels)
    assert "it has 2 pictures" in decoded.refusal(heif_file(codec, [whole, whole]))


@pytest.mark.parametrize("kind", ["AVIF", "GIF"])
def test_animations_are_refused(decoded, kind):
    first, second = (Image.fromarray(patches(seed=seed)) for seed in range(2))
    data = encoded(first, kind, save_all=True, append_images=[second])
    assert "it is an animation" in decoded.refusal(data)


@pytest.mark.parametrize("kind", [*CODECS, "GIF"])
def test_a_file_is_refused_wherever_it_is_cut(decoded, kind):
    if kind in CODECS:
        data = heif_file(kind, [compressed(patches(), kind)])
    else:
        data = encoded(Image.fromarray(patches()), kind)
    for size in [*range(12, len(data), len(data) // 9), len(data) - 1]:
        assert "it is truncated" in decoded.refusal(data[:size])


def test_sizes_that_the_data_does_not_have_are_refused(decoded):
    tile = compressed(patches(), "heic")
    assert "the limit is" in decoded.refusal(
        heif_file("heic", [grid(1, 1, 30000, 30000), tile], [(b"dimg", 1, 2)])
    )
    claimed = grid(1, 1, 640, 1280).properties
    properties = tuple(one for one in tile.properties if one[4:8] != b"ispe") + claimed
    assert "damaged" in decoded.refusal(heif_file("heic", [replace(tile, properties=properties)]))
    gif = encoded(Image.fromarray(patches()), "GIF")
    for side, cause in ((20000, "cannot hold 20000x20000"), (60000, "the limit is")):
        assert cause in decoded.refusal(gif[:6] + struct.pack("<2H", side, side) + gif[10:])


def test_only_heic_and_avif_need_libheif(decoded, tmp_path):
    (tmp_path / "libheif.so.1").write_text("no library")
    data = heif_file("heic", [compressed(patches(), "heic")])
    assert "libheif1" in decoded.refusal(data, LD_LIBRARY_PATH=str(tmp_path))
    decoded.file.write_bytes(encoded(Image.fromarray(patches()), "GIF"))
    assert decoded.convoy.run(*decoded.arguments, LD_LIBRARY_PATH=str(tmp_path)).returncode == 0


@pytest.mark.parametrize("interlace", [False, True])
@pytest.mark.parametrize("transparency", [None, 1])
def test_a_gif_has_pillows_pixels(decoded, interlace, transparency):
    picture = Image.fromarray(blocks(0, 37, 29)).quantize(20)
    data = encoded(picture, "GIF", interlace=interlace, transparency=transparency)
    expected = Image.open(io.BytesIO(data)).convert("RGB" if transparency is None else "RGBA")
    assert_array_equal(decoded(data), np.array(expected))


def test_a_gifs_frame_lies_on_its_background(decoded):
    picture = Image.fromarray(np.uint8([[0, 2]]))
    picture.putpalette([10, 10, 10, 20, 20, 20, 30, 30, 30])
    data = encoded(picture, "GIF", optimize=False, background=1)
    data = data[:6] + struct.pack("<2H", 3, 2) + data[10:]
    data = data.replace(b",\0\0\0\0", b",\1\0\1\0")
    assert_array_equal(decoded(data), [[20, 20, 20], [20, 10, 30]])


def test_a_gifs_indices_are_a_masks_classes(convoy, tmp_path):
    palette = [0, 0, 0, 200, 0, 0, 200, 0, 0]  # only the indices tell the last two apart
    for i in range(6):
        save(blocks(i), tmp_path / f"data/images/{i}.png")
        mask = Image.fromarray(blocks(i)[..., 0] // 86)
        mask.putpalette(palette)
        save(mask, tmp_path / f"data/masks/{i}.gif", optimize=False)
    trained = convoy.result("train", tmp_path / "data", "-o", tmp_path / "m", *BRIEFLY)
    assert [row["name"] for row in trained["classes"]] == ["0", "1", "2"]


def test_formats_mix_and_a_converted_copy_stands_in_for_its_original(convoy, tmp_path):
    data = write_classes(tmp_path / "data", 30)
    heic = heif_file("heic", [compressed(patches(), "heic")])
    (data / "top/IMG_1.HEIC").write_bytes(heic)
    (data / "top/IMG_2.HEIC").write_bytes(heic)
    save(patches(seed=1), data / "top/IMG_2.JPG")
    save(patches(seed=2), data / "middle/web.avif")
    save(patches(seed=3), data / "bottom/still.gif")
    convoy.text("train", data, "-o", tmp_path / "m", *BRIEFLY)
    inputs = [row["input"] for row in convoy.rows("predict", tmp_path / "m", data)]
    others = {name.rpartition("/")[2] for name in inputs if not name.endswith(".png")}
    assert others == {"IMG_1.HEIC", "IMG_2.JPG", "web.avif", "still.gif"}
