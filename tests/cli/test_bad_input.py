"""Each mistake gets one line that names it, before any training, and writes nothing."""

import gzip
import struct

import numpy as np
import pytest
from idx_files import idx_bytes, write_part
from safetensors.numpy import load_file, save_file

IMAGES, LABELS = "train-images-idx3-ubyte", "train-labels-idx1-ubyte"


@pytest.fixture
def refusal(convoy, tmp_path):
    def train(*arguments, **options):
        message = convoy.refusal("train", *arguments, "-o", tmp_path / "m", **options)
        assert not (tmp_path / "m").exists()
        assert not list(tmp_path.glob(".*"))
        return message

    return train


def flip_a_byte(contents):
    return contents[:5000] + bytes([contents[5000] ^ 1]) + contents[5001:]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda whole: whole[:-1], "truncated"),
        (lambda whole: whole[:9], "truncated"),
        (lambda whole: gzip.compress(whole)[:5000], "truncated"),
        (lambda whole: gzip.compress(whole)[:-3], "truncated"),
        (lambda whole: flip_a_byte(gzip.compress(whole)), "damaged"),
        (lambda whole: whole + b"x", "more data"),
        (lambda whole: gzip.compress(whole + b"x"), "more data"),
        (lambda whole: gzip.compress(whole[:-1]), "truncated"),
        (lambda whole: whole[:4] + struct.pack(">3I", *[2**32 - 1] * 3), "truncated"),
        (lambda whole: b"", "not an IDX file"),
        (lambda whole: b"<html>404</html>", "not an IDX file"),
        (lambda whole: idx_bytes(np.zeros((5, 12, 12), np.uint8)), "has 60 labels"),
    ],
)
def test_a_damaged_data_file(refusal, damage, cause, tmp_path):
    write_part(tmp_path / "data", "train", 60, packed=False)
    path = tmp_path / "data" / IMAGES
    path.write_bytes(damage(path.read_bytes()))
    message = refusal(tmp_path / "data")
    assert str(path) in message
    assert cause in message


def test_missing_data(refusal, tmp_path):
    assert "nowhere: No such file" in refusal(tmp_path / "nowhere")
    assert "holds no data" in refusal(tmp_path)
    write_part(tmp_path / "data", "train", 9, packed=False)
    (tmp_path / "data" / LABELS).unlink()
    assert f"{IMAGES} has no labels" in refusal(tmp_path / "data")


@pytest.mark.parametrize(
    ("recipe", "expected", "status"),
    [
        (
            "epochs = 1\nweight_decai = 0",
            ":2: unknown key 'weight_decai'; did you mean 'weight_decay'?",
            2,
        ),
        (
            "[augment]\n\nflips = true",
            ":3: unknown key 'augment.flips'; did you mean 'augment.flip'?",
            2,
        ),
        ('lr = "fast"', ":1: 'lr' takes a number", 2),
        ("lr = nan", ":1: 'lr' must be from", 2),
        ('\nmodel = "smal"', ":2: 'smal' is neither a network nor a file", 2),
        ("augment.shift = 12", ":1: a shift of 12 moves a 12x12 picture out of its frame", 2),
        (
            'layers = [{type = "linear", outputs = 12}, {type = "mul", with = "input"}]',
            ":1: layer 1 cannot join f32[2, 12] and f32[2, 1, 12, 12]",
            1,
        ),
        ("batch = 0", ":1: 'batch' must be from 1", 2),
        ('optimizer = "sdg"', ":1: unknown optimizer 'sdg'; did you mean 'sgd'?", 2),
        ("epochs = 1\nsteps = 1", ":2: give 'epochs' or 'steps', not both", 2),
        ("\nepochs = = 1", ":2: ", 2),
        (
            '[[layers]]\ntype = "conv2d"\nkernal = 3',
            ":3: unknown key 'kernal'; did you mean 'kernel'?",
            2,
        ),
        ('[[layers]]\ntype = "conv"', ":2: unknown layer type 'conv'; did you mean 'conv2d'?", 2),
        ('[[layers]]\ntype = "conv2d"', ":1: 'kernel' is missing", 2),
        ('[[layers]]\ntype = "add"\nwith = "stem"', ":3: no earlier layer is named 'stem'", 2),
        (
            '[[layers]]\ntype = "relu"\n[[layers]]\ntype = "conv2d"\nname = "stem"\nkernel = 13',
            ":3: conv2d at layer stem: a 13x13 window does not fit the 12x12 pictures",
            1,
        ),
        (
            'layers = [{type = "conv2d", kernel = 3}, {type = "add", with = "input"}]',
            ":1: add at layer 1: f32[2, 3, 10, 10] and f32[2, 1, 12, 12] do not broadcast",
            1,
        ),
    ],
)
def test_a_mistake_in_a_recipe(refusal, data, recipe, expected, status, tmp_path):
    (tmp_path / "r.toml").write_text(recipe)
    assert f"r.toml{expected}" in refusal(data, "--recipe", tmp_path / "r.toml", status=status)


def test_a_network_that_does_not_suit_the_data(refusal, data, tmp_path):
    assert "max_pool2d at layer" in refusal(data, "--model", "speednet")
    (tmp_path / "r.toml").write_text('layers = [{type = "linear", outputs = 7}]')
    assert "gives [7] for each picture, but there are 3 classes" in refusal(
        data, "--recipe", tmp_path / "r.toml"
    )


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--model", "smal"], "did you mean 'small'?"),
        (["--epochs", "two"], "--epochs takes a whole number"),
        (["--epochs", "-1"], "--epochs: 'epochs' must be from 1"),
        (["--epoch", "1"], "--epoch"),
        (["--size", "9x"], "--size takes a whole number"),
        (["--device", "gpu"], "unknown device 'gpu'"),
        (["--device", "cpu", "--precision", "bf16"], "does not compute in bf16"),
        (["--task", "clasify"], "did you mean 'classify'?"),
        (["--task", "classify", "--scale", "2"], "--scale: 'scale' is only for the task upscale"),
        (["--task", "upscale", "--fit", "crop"], "--fit: 'fit' is only for"),
        (["--target", "price"], "--target: 'target' is only for tables"),
        (["--scale", "1"], "'scale' must be from 2"),
        (["--noise", "50:5"], "the least and the most"),
        (["--threads", "0"], "--threads must be at least 1"),
    ],
)
def test_wrong_usage(refusal, data, flags, expected):
    assert expected in refusal(data, *flags, status=2)


@pytest.mark.parametrize(("flags", "size"), [("--recipe=speedrun", 48), ("--model=lenet", 24)])
def test_pictures_that_are_too_small_for_the_network(convoy, refusal, data, flags, size, tmp_path):
    message = refusal(data, flags, "--size=6x6")
    assert "pictures of 6x6 are too small for the network" in message
    assert message.endswith(f"--size such as {size}x{size}")
    convoy.text("train", data, flags, f"--size={size}x{size}", "--steps=1", "-o", tmp_path / "m")


def test_an_unknown_instruction_set(refusal, data):
    message = refusal(data, "--device", "cpu", status=2, CONVOY_MAX_CPU_ISA="sse")
    assert "must be one of portable, avx2, avx_vnni, avx512, amx" in message


def test_a_gpu_that_is_not_there(refusal, data):
    assert "cannot use cuda:0" in refusal(data, "--device", "cuda", CUDA_VISIBLE_DEVICES="")


def test_an_unwritable_output(convoy, data, tmp_path):
    (tmp_path / "file").touch()
    for output in (tmp_path / "nowhere/m", tmp_path, tmp_path / "file/m"):
        assert f"cannot write {output}" in convoy.refusal("train", data, "-o", output)
    assert "would replace an input" in convoy.refusal(
        "train", data, "-o", data / f"{LABELS}.gz", "--force", status=2
    )


def test_a_file_that_is_no_model(convoy, data, tmp_path):
    (tmp_path / "m").write_text("just some text")
    assert "not a safetensors file" in convoy.refusal("eval", tmp_path / "m", data)
    assert "No such file" in convoy.refusal("info", tmp_path / "absent")


def test_starting_values_are_checked_and_never_replaced(convoy, refusal, data, model, tmp_path):
    for flag in ("--weights", "--model"):
        message = convoy.refusal("train", data, flag, model, "-o", model, status=2)
        assert "would replace an input" in message
    tensors = load_file(model)
    tensors["9.bias"][3] = np.nan
    save_file(tensors, tmp_path / "w")
    assert "values in 9.bias that are not finite" in refusal(data, "--weights", tmp_path / "w")
    del tensors["9.bias"]
    save_file(tensors, tmp_path / "w")
    assert "lacks 9.bias" in refusal(data, "--weights", tmp_path / "w")
