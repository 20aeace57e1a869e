"""Makes docs/realistic.png from meadows that it draws: realistic_picture.py CONVOY OUT.png

It shows part of an unseen one: enlarged four times by a model, by a realistic one, and as drawn.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

SIDE, SHOWN, SCALE = 384, 256, 4


def meadow(seed: int) -> Image.Image:
    """Blades of grass that lean with the wind, between grainy stones."""
    random = np.random.default_rng(seed)
    side = 3 * SIDE
    picture = Image.new("RGB", (side, side), (38, 52, 24))
    pen, wind = ImageDraw.Draw(picture), random.uniform(0, 6, 2)
    for x, y in random.uniform(0, side, (16000, 2)):
        lean = (
            0.6 * np.sin(x / 170 + wind[0])
            + 0.4 * np.sin(y / 130 + wind[1])
            + random.normal(0, 0.12)
        )
        length, light = random.uniform(30, 70), random.uniform(0.5, 1.4)
        colour = tuple(int(light * level) for level in (random.uniform(85, 130), 150, 55))
        pen.line([x, y, x + length * np.sin(lean), y - length * np.cos(lean)], colour, 3)
    for x, y in random.uniform(0, side, (14, 2)):
        across, grain = random.uniform(50, 120), random.normal(0, 14, (SIDE, SIDE, 1))
        stone = (random.uniform(110, 190) + random.uniform(-10, 10, 3) + grain).clip(0, 255)
        outline = Image.new("L", picture.size)
        ImageDraw.Draw(outline).ellipse(
            [x - across, y - 0.7 * across, x + across, y + 0.7 * across], 255
        )
        picture.paste(Image.fromarray(stone.astype(np.uint8)).resize(picture.size), mask=outline)
    return picture.resize((SIDE, SIDE), Image.Resampling.LANCZOS)


def main(convoy: str, output: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "meadows").mkdir()
        for seed in range(1, 21):
            meadow(seed).save(folder / f"meadows/{seed}.png")
        drawn = meadow(0)
        drawn.resize((SIDE // SCALE,) * 2, Image.Resampling.BICUBIC).save(folder / "small.png")
        views = []
        for flags in (["--model", "edsr", "--lr", "0.0005"], ["--realistic"]):
            model, large = folder / "model", folder / "large.png"
            subprocess.run(
                [convoy, "train", folder / "meadows", "-o", model, "--scale", str(SCALE), *flags],
                check=True,
            )
            subprocess.run(
                [convoy, "predict", model, folder / "small.png", "-o", large], check=True
            )
            views.append(np.array(Image.open(large)))
    gap = np.full((SHOWN, 8, 3), 255, np.uint8)
    parts = [part for view in [*views, np.array(drawn)] for part in (gap, view[-SHOWN:, :SHOWN])]
    Image.fromarray(np.hstack(parts[1:])).save(output, optimize=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
