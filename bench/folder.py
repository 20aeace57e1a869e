"""Trains resnet18 on a folder of 500x375 JPEGs, in Convoy and through PyTorch's DataLoader.

Both crop at random and flip, and may use every core. Convoy's time is that of its whole process,
once as it chooses to hold the pictures and once decoding each for every epoch. PyTorch's is that of
its loop alone, after a first epoch that is not counted.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
import torchvision
from PIL import Image
from torchvision import transforms

BATCH, SIDE, CLASSES, DIFFERENT_PICTURES = 256, 224, 10, 100
RECIPE = f"""
model = "resnet18"
batch = {BATCH}
size = {SIDE}
optimizer = "sgd"
lr = 0.01
augment = {{ crop = 0.35, flip = true }}
"""


def write_pictures(folder: Path, count: int) -> None:
    """Noise at several scales, which compresses about as a photograph does."""
    random = np.random.default_rng(0)
    for index in range(DIFFERENT_PICTURES):
        total = np.zeros((375, 500, 3))
        for side, weight in ((4, 0.45), (16, 0.25), (64, 0.18), (256, 0.12)):
            noise = Image.fromarray(random.integers(256, size=(side, side, 3), dtype=np.uint8))
            total += weight * np.asarray(noise.resize((500, 375), Image.Resampling.BICUBIC))
        Image.fromarray(total.astype(np.uint8)).save(folder / f"{index}.jpg", quality=90)
    for part, pictures in (("train", count), ("val", CLASSES)):
        for index in range(pictures):
            path = folder / "data" / part / str(index % CLASSES) / f"{index}.jpg"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.hardlink_to(folder / f"{index % DIFFERENT_PICTURES}.jpg")


def convoy_seconds(convoy: str, folder: Path, epochs: int, settings: str = "") -> float:
    (folder / "recipe.toml").write_text(settings + RECIPE)
    command = [convoy, "train", str(folder / "data"), "-o", str(folder / "model"), "--quiet"]
    command += ["--recipe", str(folder / "recipe.toml"), "--epochs", str(epochs)]
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def pytorch_seconds(folder: Path, epochs: int) -> float:
    steps = [
        transforms.RandomResizedCrop(SIDE, (0.35, 1)),
        transforms.RandomHorizontalFlip(),
        transforms.PILToTensor(),
    ]
    loader = torch.utils.data.DataLoader(
        torchvision.datasets.ImageFolder(folder / "data/train", transforms.Compose(steps)),
        BATCH,
        shuffle=True,
        num_workers=len(os.sched_getaffinity(0)),
        pin_memory=True,
        drop_last=True,
        persistent_workers=True,
    )
    torch.backends.cudnn.benchmark = True
    model = torchvision.models.resnet18(num_classes=CLASSES)
    model.to("cuda", memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9, fused=True)

    def run_epoch() -> float:
        start = time.perf_counter()
        for pixels, labels in loader:
            x = pixels.cuda(non_blocking=True).to(memory_format=torch.channels_last) / 127.5 - 1
            with torch.autocast("cuda", torch.bfloat16):
                loss = torch.nn.functional.cross_entropy(model(x), labels.cuda(non_blocking=True))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        torch.cuda.synchronize()
        return time.perf_counter() - start

    run_epoch()
    return sum(run_epoch() for _ in range(epochs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pictures", type=int, default=12800)
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--convoy", default=str(Path(__file__).parents[1] / "build/bin/convoy"))
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_pictures(folder, given.pictures)
        convoy_seconds(given.convoy, folder, 1)  # chooses the kernels
        times = {
            "Convoy": convoy_seconds(given.convoy, folder, given.epochs),
            "Convoy, streaming": convoy_seconds(
                given.convoy, folder, given.epochs, "data_memory = 0"
            ),
            "PyTorch": pytorch_seconds(folder, given.epochs),
        }
    for who, seconds in times.items():
        print(f"| {who} | {seconds:.1f} s | {times['PyTorch'] / seconds:.2f} |")


if __name__ == "__main__":
    main()
