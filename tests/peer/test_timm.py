"""A pretrained ResNet against timm, on the pictures in $PHOTOS or else on some made here."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from huggingface_hub import hf_hub_download
from PIL import Image

NAME = "resnet18.a1_in1k"


def make_pictures(folder):
    for seed, size in enumerate([(500, 375), (301, 640), (100, 90)]):
        coarse = np.random.default_rng(seed).integers(0, 256, (9, 9, 3), np.uint8)
        Image.fromarray(coarse).resize(size, Image.BICUBIC).save(folder / f"{seed}.png")
    return folder


def test_predict_gives_timms_top_five(build, device, tmp_path):
    folder = Path(os.environ["PHOTOS"]) if "PHOTOS" in os.environ else make_pictures(tmp_path)
    network = timm.create_model(NAME, pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    weights = hf_hub_download(f"timm/{NAME}", "model.safetensors")
    command = [build / "bin/convoy", "predict", weights, folder, "--json", "--device", device]
    rows = [json.loads(line) for line in subprocess.check_output(command).splitlines()]
    assert len(rows) == len(list(folder.iterdir()))
    for row in rows:
        with torch.no_grad():
            logits = network(transform(Image.open(row["input"]).convert("RGB"))[None])[0]
        ours = torch.tensor(row["probabilities"])
        assert ours.topk(5).indices.tolist() == logits.topk(5).indices.tolist()
        assert ours == pytest.approx(logits.softmax(0), abs=1e-3)
