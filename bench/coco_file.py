"""Times `convoy info` on a large COCO file, and gives its peak memory."""

import argparse
import json
import math
import os
import random
import resource
import subprocess
import tempfile
import time
from pathlib import Path

SIDE = 64
OBJECTS_IN_A_PICTURE = 8
CATEGORIES = 80


def polygon(generator: random.Random) -> list[float]:
    """With about as many corners and digits as one of COCO's own."""
    x, y = (generator.uniform(16, SIDE - 16) for _ in "xy")
    angles = [2 * math.pi * corner / 32 for corner in range(32)]
    corners = ((x + generator.uniform(8, 15) * math.cos(a), y + 12 * math.sin(a)) for a in angles)
    return [round(value, 2) for corner in corners for value in corner]


def write_set(folder: Path, megabytes: int) -> int:
    """Its pictures are links to a few files. Returns their number."""
    generator = random.Random(0)
    shapes = [json.dumps([polygon(generator)]) for _ in range(1000)]
    objects = 0
    with (folder / "instances.json").open("w") as file:
        file.write('{"annotations": [')
        while file.tell() < megabytes * 1e6:
            for _ in range(OBJECTS_IN_A_PICTURE):
                image, category = objects // OBJECTS_IN_A_PICTURE, objects % CATEGORIES
                file.write(
                    f'{"," if objects else ""}{{"segmentation": {shapes[objects % 1000]}, '
                    f'"id": {objects}, "image_id": {image}, "category_id": {category}, '
                    '"bbox": [1.5, 2.5, 30.25, 24.0], "iscrowd": 0, "area": 450.25}'
                )
                objects += 1
        count = objects // OBJECTS_IN_A_PICTURE
        images = [
            {"id": i, "file_name": f"{i}.pgm", "width": SIDE, "height": SIDE} for i in range(count)
        ]
        categories = [{"id": n, "name": f"class {n}"} for n in range(CATEGORIES)]
        file.write(f'], "images": {json.dumps(images)}, "categories": {json.dumps(categories)}}}')
    (folder / "images").mkdir()
    for i in range(count):
        path = folder / f"images/{i}.pgm"
        if i < 100:
            path.write_bytes(f"P5 {SIDE} {SIDE} 255\n".encode() + generator.randbytes(SIDE * SIDE))
        else:
            os.link(folder / f"images/{i % 100}.pgm", path)
    return count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--convoy", default=str(Path(__file__).parent.parent / "build/bin/convoy"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        count = write_set(Path(folder), options.megabytes)
        start = time.perf_counter()
        found = json.loads(subprocess.check_output([options.convoy, "info", folder, "--json"]))
        seconds = time.perf_counter() - start
    assert found["samples"] == count
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(f"{options.megabytes} MB, {count} pictures: {seconds:.1f} s, {peak:.0f} MiB")


if __name__ == "__main__":
    main()
