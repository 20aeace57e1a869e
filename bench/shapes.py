"""Draws a set of labelled shapes in YOLO's layout: shapes.py usual|large|tiny FOLDER."""

import random
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

NAMES = ("disc", "square", "triangle")
PARTS = {"train": 200, "val": 50}
Box = tuple[int, int, int, int]


@dataclass(frozen=True)
class Kind:
    """The pictures' width and height; the least and the most of the objects' number and sides."""

    size: tuple[int, int]
    objects: tuple[int, int]
    sides: tuple[int, int]


KINDS = {
    "usual": Kind((480, 320), (3, 9), (28, 110)),
    "large": Kind((640, 480), (1, 2), (200, 440)),
    "tiny": Kind((800, 600), (150, 250), (7, 14)),
}


def overlaps(a: Box, b: Box) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]


def drawing(kind: Kind, seed: int) -> tuple[Image.Image, list[tuple[int, Box]]]:
    """Dark shapes of any colour among lines, on a mottled ground."""
    draws = random.Random(seed)
    width, height = kind.size
    ground = np.random.default_rng(seed).integers(140, 256, (6, 8, 3), np.uint8)
    picture = Image.fromarray(ground).resize(kind.size, Image.Resampling.BICUBIC)
    pen = ImageDraw.Draw(picture)

    def colour() -> tuple[int, int, int]:
        return draws.randrange(150), draws.randrange(150), draws.randrange(150)

    for _ in range(6):
        pen.line([(draws.randrange(width), draws.randrange(height)) for _ in "ab"], colour(), 2)
    objects: list[tuple[int, Box]] = []
    for _ in range(draws.randint(*kind.objects)):
        side, label = draws.randint(*kind.sides), draws.randrange(len(NAMES))
        left, top = draws.randint(0, width - side), draws.randint(0, height - side)
        box = (left, top, left + side, top + side)
        if any(overlaps(box, other) for _, other in objects):
            continue
        right, bottom = left + side - 1, top + side - 1
        if NAMES[label] == "triangle":
            pen.polygon([(left, bottom), (right, bottom), ((left + right) / 2, top)], colour())
        else:
            shape = pen.ellipse if NAMES[label] == "disc" else pen.rectangle
            shape((left, top, right, bottom), colour())
        objects.append((label, box))
    return picture, objects


def write_set(kind: Kind, folder: Path) -> None:
    width, height = kind.size
    seeds = iter(range(sum(PARTS.values())))
    for part, count in PARTS.items():
        for name in ("images", "labels"):
            (folder / name / part).mkdir(parents=True)
        for number in range(count):
            picture, objects = drawing(kind, next(seeds))
            picture.save(folder / f"images/{part}/{number}.jpg", quality=90)
            lines = (
                f"{label} {(x0 + x1) / 2 / width} {(y0 + y1) / 2 / height}"
                f" {(x1 - x0) / width} {(y1 - y0) / height}\n"
                for label, (x0, y0, x1, y1) in objects
            )
            (folder / f"labels/{part}/{number}.txt").write_text("".join(lines))
    (folder / "classes.txt").write_text("\n".join(NAMES) + "\n")


if __name__ == "__main__":
    write_set(KINDS[sys.argv[1]], Path(sys.argv[2]))
