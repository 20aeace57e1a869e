"""Small data sets, written from patterns of names."""

import numpy as np
from picture_files import blocks, save

BRIEF = ("--steps", 1, "--threads", 1, "--device", "cpu")
COUNT = 8


def photo(seed):
    grain = np.random.default_rng(seed).integers(0, 25, (32, 32, 3), np.uint8)
    return blocks(seed) + grain


def other(i):
    return photo(100 + i)


def third(i):
    return photo(200 + i)


def mask(i):
    return np.uint8(blocks(i)[..., 0] > 128)


def small(i):
    return photo(i)[::2, ::2]


def text(contents):
    return lambda i: contents.replace("#", str(i))


def rows(line, header="", numbers=range(COUNT)):
    return lambda _: header + "".join(line(i) + "\n" for i in numbers)


def write(root, files):
    """`files` gives a maker of pixels or text for each pattern of names."""
    for pattern, make in files.items():
        for i in range(COUNT):
            path, contents = root / pattern.format(i=i, code=f"{i * 2654435761:09x}"), make(i)
            if isinstance(contents, str):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(contents)
            else:
                save(contents, path)
    return root


def parts_of(convoy, data, *flags):
    """What `info` says, by part."""
    return {part["split"]: part for part in convoy.rows("info", data, *flags)}


def sizes_of(parts):
    return {name: part["samples"] for name, part in parts.items()}


def classes_of(part):
    return {row["name"]: row["count"] for row in part.get("classes", ())}
