"""Small pictures with something in them to learn, written as people keep them."""

import numpy as np
from idx_files import pictures_and_labels
from PIL import Image

CLASSES = ["top", "middle", "bottom"]


def save(pixels, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)
    return path


def load(path):
    with Image.open(path) as picture:
        return np.array(picture).astype(np.int64)


def write_classes(folder, count, names=CLASSES):
    for i, (picture, label) in enumerate(zip(*pictures_and_labels(count), strict=True)):
        if names[label]:
            save(picture, folder / names[label] / f"{i}.png")
    return folder


def blocks(seed, height=32, width=32):
    """Rectangles whose brightness gives their colour away: light ones red, dark ones blue."""
    random = np.random.default_rng(seed)
    levels = random.integers(30, 226, (height // 5 + 1, width // 7 + 1))
    levels = np.kron(levels, np.ones((5, 7), int))[:height, :width]
    return np.stack([levels, levels * 3 // 4, 110 + levels // 8], -1).astype(np.uint8)


def write_colour_classes(folder):
    """Four colour pictures in each of five classes, which say nothing about their class."""
    for i in range(20):
        save(blocks(i, 40, 52), folder / "abcde"[i % 5] / f"{i}.png")
    return folder


def write_blocks(folder, count=10, change=lambda pixels: pixels, seed=0):
    for i in range(count):
        save(change(blocks(seed + i, 32 + i, 40 - i)), folder / f"{i}.png")
    return folder
