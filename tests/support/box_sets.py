"""Small data sets of boxes, and what Convoy reads from them."""

import json
import subprocess

import numpy as np
from box_files import CLASSES, Drawing
from picture_files import blocks, save

WIDTH, HEIGHT = 64, 40


def drawings(numbers=range(6)):
    """The last of six pictures has no boxes."""

    def boxes(i):
        first = (CLASSES[0], 2 + i % 6, 3, 22, 19.5)
        return [first, (CLASSES[1], 40, 20, 64, 40), (CLASSES[2], 0, 0, 5, 8)][: 3 - i % 6 // 2]

    return [Drawing(f"p{i}.png", WIDTH, HEIGHT, [] if i % 6 == 5 else boxes(i)) for i in numbers]


def put(folder, files):
    for name, contents in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return folder


def put_pictures(folder, drawn):
    for one in drawn:
        save(blocks(int(one.stem[1:]), HEIGHT, WIDTH), folder / one.file)
    return folder


def put_set(folder, writer, drawn=None):
    drawn = drawn or drawings()
    return put(put_pictures(folder, drawn), writer(drawn))


def read_boxes(build, data):
    """By part: its `names`, `ids` and `warnings`, and the boxes of its `pictures` by stem."""
    done = subprocess.run(
        [build / "bin/convoy_boxes", data], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    parts = {part["part"]: part for part in map(json.loads, done.stdout.splitlines())}
    for part in parts.values():
        for boxes in part["pictures"].values():
            boxes[:] = [
                (name, *np.round(at, 3).tolist(), *([] if kind == "plain" else [kind]))
                for name, *at, kind in boxes
            ]
    return parts


def boxes_by_stem(drawn):
    return {one.stem: one.boxes for one in drawn}
