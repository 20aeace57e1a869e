"""The backbones against timm, on the pictures in $PHOTOS or else on some made here."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import save_file

NAMES = [
    "resnet18.a1_in1k",
    "resnet34.a1_in1k",
    "resnet50.a1_in1k",
    "mobilenetv3_small_100.lamb_in1k",
    "mobilenetv3_large_100.ra_in1k",
    "mobilenetv4_conv_small.e2400_r224_in1k",
    "efficientnet_b0.ra_in1k",
    "convnext_atto.d2_in1k",
    "convnext_tiny.fb_in22k_ft_in1k",
]
OTHER_SIZES = [
    *["resnet26", "resnet101", "mobilenetv3_small_050", "mobilenetv3_small_075"],
    *["mobilenetv3_large_075", "mobilenetv4_conv_small_050"],
    *[f"efficientnet_b{size}" for size in range(1, 5)],
    *[f"convnext_{size}" for size in ("femto", "pico", "nano", "small")],
]
IMAGENET = {"mean": timm.data.IMAGENET_DEFAULT_MEAN, "std": timm.data.IMAGENET_DEFAULT_STD}
AS_THEY_ARE = ("--fit", "stretch", "--crop-fraction", 1)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    if "PHOTOS" in os.environ:
        return Path(os.environ["PHOTOS"])
    folder = tmp_path_factory.mktemp("photos")
    for seed, size in enumerate([(500, 375), (301, 640), (100, 90)]):
        coarse = np.random.default_rng(seed).integers(0, 256, (9, 9, 3), np.uint8)
        Image.fromarray(coarse).resize(size, Image.BICUBIC).save(folder / f"{seed}.png")
    return folder


def timms_logits(network, picture, **framing):
    config = timm.data.resolve_model_data_config(network) | framing
    with torch.no_grad():
        return network(timm.data.create_transform(**config)(picture.convert("RGB"))[None])[0]


def check_logits(convoy, model, network, photos, device, folder):
    """On frames that need no resizing, which would round the pixels."""
    frames = folder / "frames"
    frames.mkdir()
    for i, path in enumerate(sorted(photos.iterdir())):
        Image.open(path).convert("RGB").resize((224, 224)).save(frames / f"{i}.png")
    rows = convoy.rows("predict", model, frames, *AS_THEY_ARE, "--size", 224, "--device", device)
    assert len(rows) == len(list(frames.iterdir()))
    for row in rows:
        whole = {"crop_pct": 1, "input_size": (3, 224, 224), **IMAGENET}
        logits = timms_logits(network, Image.open(row["input"]), **whole).double()
        # Probabilities give the logits but for a constant.
        gaps = torch.tensor(row["probabilities"], dtype=torch.float64).log() - logits
        assert (gaps - gaps.mean()).abs().max() < 1e-4 * logits.abs().max()


@pytest.mark.parametrize("name", NAMES)
def test_named_weights_give_timms_answers(convoy, name, photos, device, tmp_path):
    network = timm.create_model(name, pretrained=True).eval()
    check_logits(convoy, name, network, photos, device, tmp_path)
    ours, theirs = convoy.result("info", name), timm.data.resolve_model_data_config(network)
    assert [ours[key] for key in ("input", "mean", "deviation", "crop_fraction", "filter")] == [
        *(list(theirs[key]) for key in ("input_size", "mean", "std")),
        *(theirs[key] for key in ("crop_pct", "interpolation")),
    ]


@pytest.mark.parametrize("name", NAMES)
def test_embeddings_are_timms_pooled_features(convoy, name, photos, device, tmp_path):
    network = timm.create_model(name, pretrained=True, num_classes=0).eval()
    frame = Image.open(min(photos.iterdir())).convert("RGB").resize((224, 224))
    frame.save(tmp_path / "frame.png")
    flags = (*AS_THEY_ARE, "--embed", "--device", device)
    (row,) = convoy.rows("predict", name, tmp_path / "frame.png", *flags)
    expected = timms_logits(network, frame, crop_pct=1, input_size=(3, 224, 224))
    assert (torch.tensor(row["embedding"]) - expected).abs().max() < 1e-4 * expected.abs().max()


def test_predict_gives_timms_top_five(convoy, photos, device):
    network = timm.create_model(NAMES[0], pretrained=True).eval()
    rows = convoy.rows("predict", NAMES[0], photos, "--device", device)
    assert len(rows) == len(list(photos.iterdir()))
    for row in rows:
        logits = timms_logits(network, Image.open(row["input"]))
        ours = torch.tensor(row["probabilities"])
        assert ours.topk(5).indices.tolist() == logits.topk(5).indices.tolist()
        assert ours == pytest.approx(logits.softmax(0), abs=1e-3)


@pytest.mark.parametrize("name", OTHER_SIZES)
def test_other_sizes_load_timms_files(convoy, name, photos, tmp_path):
    torch.manual_seed(0)
    network = timm.create_model(name)
    with torch.no_grad():
        # Fresh scales of zero would hide whole blocks, and fresh statistics would drown the input.
        for parameter in network.parameters():
            if parameter.dim() == 1:
                parameter.uniform_(0.2, 0.6)
        for _ in range(30):
            network(torch.randn(4, 3, 64, 64))
    save_file(network.eval().state_dict(), tmp_path / "model.safetensors")
    (tmp_path / "config.json").write_text(json.dumps({"architecture": name}))
    check_logits(convoy, tmp_path / "model.safetensors", network, photos, "cpu", tmp_path)


def test_weights_are_fetched_once_and_a_damaged_copy_again(convoy, photos, tmp_path):
    name = "mobilenetv3_small_100.lamb_in1k"
    cached = tmp_path / f"convoy/weights/{name}.safetensors"

    def predict(**environment):
        return convoy.run("predict", name, photos, XDG_CACHE_HOME=str(tmp_path), **environment)

    first, second = predict(), predict(HF_HUB_OFFLINE="1")
    assert "download" in first.stderr
    assert (second.stdout, second.stderr) == (first.stdout, "")
    cached.write_bytes(cached.read_bytes()[:-4] + b"none")
    assert "damaged" in predict(HF_HUB_OFFLINE="1").stderr
    assert predict().stdout == first.stdout
    by_file = convoy.run("predict", cached, photos)
    assert (by_file.stdout, by_file.stderr) == (first.stdout, "")


def test_a_run_starts_from_the_default_weights_and_its_recipe_repeats_it(convoy, tmp_path):
    """Stripes of two directions, which the pretrained features tell apart at once."""
    random = np.random.default_rng(0)
    for i in range(60):
        stripes = np.tile(random.integers(0, 256, (160, 1, 3), np.uint8), (1, 160, 1))
        path = tmp_path / f"data/{i % 2}/{i}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(stripes.swapaxes(0, i % 2)).save(path)
    train = ("train", tmp_path / "data", "--device", "cpu", "-o")
    assert convoy.result(*train, tmp_path / "m", "--time", 10)["accuracy"] == 1
    recipe = convoy.text("info", tmp_path / "m", "--recipe")
    assert 'weights = "convnext_atto.d2_in1k"' in recipe
    assert "size = [128, 128]" in recipe
    (tmp_path / "r.toml").write_text(recipe)
    convoy.text(*train, tmp_path / "again", "--recipe", tmp_path / "r.toml")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "m").read_bytes()


def test_without_the_larger_weights_a_run_takes_the_smaller_from_the_cache(convoy, tmp_path):
    cache = {"XDG_CACHE_HOME": str(tmp_path)}
    assert convoy.run("info", "convnext_atto.d2_in1k", **cache).returncode == 0
    for i in range(30):
        (tmp_path / f"data/{i % 2}").mkdir(parents=True, exist_ok=True)
        Image.effect_noise((200, 200), 50).save(tmp_path / f"data/{i % 2}/{i}.png")
    flags = ("-o", tmp_path / "m", "--time", 10_000, "--steps", 1, "--batch", 2)
    said = convoy.run("train", tmp_path / "data", *flags, **cache, HF_HUB_OFFLINE="1").stderr
    assert "from the weights convnext_atto.d2_in1k" in said
    assert "cannot download convnext_tiny.fb_in22k_ft_in1k" in said
