"""Makes the README's picture, from drawings of its own: upscale_picture.py OUTPUT.png.

It needs the Python package.
"""

import random
import string
import sys
import tempfile
from pathlib import Path

import convoy
import numpy as np
from PIL import Image, ImageDraw, ImageFont

SCALE = 3
SIDE = 240


def drawing(seed: int) -> Image.Image:
    """Discs, lines and letters, drawn larger and then shrunk to smooth their edges."""
    draws, side = random.Random(seed), 3 * SIDE

    def colour(least: int, most: int) -> tuple[int, int, int]:
        return draws.randint(least, most), draws.randint(least, most), draws.randint(least, most)

    def point() -> tuple[int, int]:
        return draws.randrange(side), draws.randrange(side)

    picture = Image.new("RGB", (side, side), colour(200, 255))
    pen = ImageDraw.Draw(picture)
    for _ in range(6):
        pen.circle(point(), draws.randint(40, 160), colour(110, 255))
        pen.line([point(), point()], colour(0, 200), draws.randint(5, 14))
    for _ in range(7):
        word = "".join(draws.choices(string.ascii_letters, k=5))
        pen.text(point(), word, colour(0, 90), ImageFont.load_default(draws.randint(60, 130)), "mm")
    return picture.resize((SIDE, SIDE), Image.Resampling.LANCZOS)


def main() -> None:
    pictures = np.stack([np.array(drawing(seed)) for seed in range(200)])
    with tempfile.TemporaryDirectory() as folder:
        model = convoy.train(pictures, Path(folder, "model"), task="upscale", scale=SCALE)
    print(model.scores)
    original = drawing(1000)
    small = original.resize((SIDE // SCALE, SIDE // SCALE), Image.Resampling.BICUBIC)
    gap = np.full((SIDE, 6, 3), 255, np.uint8)
    bicubic = np.array(small.resize(original.size, Image.Resampling.BICUBIC))
    views = [bicubic, gap, model.predict(small).picture, gap, np.array(original)]
    Image.fromarray(np.hstack(views)).save(sys.argv[1], optimize=True)


if __name__ == "__main__":
    main()
