"""Outlines give the pixels that pycocotools gives."""

import json

import numpy as np
import pytest
from picture_files import save
from pycocotools import mask as coco

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def random_polygons(random, height, width):
    """They cross themselves and the picture's edges, and some corners are whole numbers."""
    corners = [
        random.uniform(-0.2, 1.2, (random.integers(3, 12), 2)) * (width, height)
        for _ in range(random.integers(1, 3))
    ]
    return [np.round(one, random.integers(0, 3)).ravel().tolist() for one in corners]


@pytest.mark.parametrize("form", ["polygons", "runs"])
def test_masks_are_those_of_pycocotools(command, form, tmp_path):
    """The loss on drawn masks is that on pycocotools' own, which one other pixel would change."""
    random, images, objects = np.random.default_rng(0), [], []
    for i in range(300):
        height, width = random.integers(16, 48, 2).tolist()
        polygons = random_polygons(random, height, width)
        runs = coco.merge(coco.frPyObjects(polygons, height, width))
        pixels = random.integers(0, 256, (height, width, 3), np.uint8)
        for folder in ("drawn", "given"):
            save(pixels, tmp_path / folder / f"images/{i}.png")
        save(np.ascontiguousarray(coco.decode(runs)), tmp_path / f"given/masks/{i}.png")
        shape = polygons if form == "polygons" else runs | {"counts": runs["counts"].decode()}
        images.append({"id": i, "file_name": f"{i}.png", "height": height, "width": width})
        objects.append({"id": i, "image_id": i, "category_id": 1, "segmentation": shape})
    contents = {"images": images, "annotations": objects, "categories": [{"id": 1, "name": "blob"}]}
    (tmp_path / "drawn/all.json").write_text(json.dumps(contents))
    command.text("train", tmp_path / "drawn", "-o", tmp_path / "m", "--steps", 5, "--device", "cpu")
    drawn, given = (
        command.result(
            "eval", tmp_path / "m", tmp_path / folder, "--split", "all", "--device", "cpu"
        )
        for folder in ("drawn", "given")
    )
    assert drawn["samples"] == 300
    assert (drawn["loss"], drawn["classes"]) == (given["loss"], given["classes"])
