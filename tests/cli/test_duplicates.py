"""`info --duplicates` finds copies, and only copies."""

from pathlib import Path

import numpy as np
from PIL import Image


def scene(number, size=(160, 120)):
    """All have the same lighting, and differ in their details."""
    random = np.random.default_rng(number)
    details = Image.fromarray(random.integers(0, 70, (9, 12, 3), np.uint8)).resize(
        size, Image.BICUBIC
    )
    return Image.fromarray(
        (np.array(details) + np.linspace(0, 150, size[0])[:, None]).astype(np.uint8)
    )


def test_resized_and_recompressed_copies_are_listed_and_those_across_parts_first(convoy, tmp_path):
    for part in ("train", "val"):
        (tmp_path / part).mkdir()
    for number in range(60):
        scene(number).save(tmp_path / f"{'train' if number < 50 else 'val'}/{number}.png")
    scene(1).save(tmp_path / "train/1 again.jpg", quality=40)
    scene(1).resize((400, 300), Image.BICUBIC).save(tmp_path / "train/1 large.webp")
    scene(7).resize((48, 36), Image.LANCZOS).save(tmp_path / "val/7 small.jpg", quality=85)
    scene(9).resize((128, 128)).save(tmp_path / "val/9 stretched.png")
    for name, level in [("white", 255), ("white too", 255), ("grey", 128)]:
        Image.new("L", (30 + len(name), 40), level).save(tmp_path / f"val/{name}.png")
    found = convoy.result("info", tmp_path, "--duplicates")
    groups = [
        (group["across_parts"], {Path(p["file"]).stem for p in group["pictures"]})
        for group in found["duplicates"]
    ]
    assert groups == [
        (True, {"7", "7 small"}),
        (True, {"9", "9 stretched"}),
        (False, {"1", "1 again", "1 large"}),
        (False, {"white", "white too"}),
    ]
    assert (found["samples"], found["across_parts"]) == (67, 2)
    assert "2 in more than one part" in convoy.text("info", tmp_path, "--duplicates")


def test_small_pictures_of_one_kind_are_no_copies(convoy, fashion_mnist):
    """Fashion-MNIST has 7,000 pairs of trousers, which differ in little but their folds."""
    groups = convoy.result("info", fashion_mnist, "--duplicates")["duplicates"]
    assert 1 < max(len(group["pictures"]) for group in groups) < 20


def test_thousands_of_copies_are_one_group(convoy, tmp_path):
    np.save(tmp_path / "x.npy", np.tile(np.array(scene(0, (32, 32))), (5000, 1, 1, 1)))
    (group,) = convoy.result("info", tmp_path / "x.npy", "--duplicates")["duplicates"]
    assert len(group["pictures"]) == 5000
