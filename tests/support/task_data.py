"""A little data for each task, and the flags that train a tiny network on it."""

import numpy as np
from picture_files import blocks, save, write_blocks, write_classes

TASKS = [
    "classify",
    "tag",
    "regress",
    "segment",
    "detect",
    "anomaly",
    "upscale",
    "denoise",
    "colorize",
    "translate",
    "autoencode",
]

HIDDEN = """{ type = "conv2d", channels = 4, kernel = 3, padding = 1 },
    { type = "batch_norm" }, { type = "relu" }"""
HEADS = {
    "classify": '{ type = "max_pool2d", kernel = 4 }, { type = "linear" }',
    "tag": '{ type = "max_pool2d", kernel = 4 }, { type = "linear" }, { type = "sigmoid" }',
    "upscale": """{ type = "conv2d", channels = 12, kernel = 1 },
        { type = "pixel_shuffle", factor = 2 }""",
    "autoencode": """{ type = "avg_pool2d", kernel = 16 }, { type = "rescale", factor = 16 },
        { type = "conv2d", kernel = 1 }""",
}
# Their heads take a backbone's features, which a list of layers does not give.
ON_A_BACKBONE = ("detect", "anomaly")
BACKBONE = 'model = "mobilenetv4_conv_small"\nsize = 64'
# They learn in one pass, so they have no loss that falls and no checkpoints.
WITHOUT_STEPS = ("anomaly",)
# In a deep backbone of ReLUs rounding flips some, and two runs part within three steps.
SMOOTH_NETWORKS = {"detect": ("--model", "convnext_atto")}

TAGS = ["red", "green", "deep blue"]


def tagged_picture(number):
    """Noise, with a patch of each tag's colour somewhere in it."""
    random = np.random.default_rng(number)
    picture, has = random.integers(0, 90, (16, 16, 3), np.uint8), random.random(3) < 0.45
    for channel in np.flatnonzero(has):
        y, x = random.integers(0, 11, 2)
        picture[y : y + 6, x : x + 6, channel] = 255
    return picture, has


def write_tagged(folder, numbers, name="labels.csv", pictures="images"):
    """A table whose cells list each picture's tags."""
    lines = ["file,tags"]
    for number in numbers:
        picture, has = tagged_picture(number)
        save(picture, folder / pictures / f"{number}.png")
        lines.append(f"{number}.png,{';'.join(np.array(TAGS)[has])}")
    (folder / name).write_text("\n".join(lines))
    return folder / name


def boxed_picture(number, height=64, width=64):
    """Noise with a rectangle of some tag's colour in each half, and their classes and boxes."""
    random = np.random.default_rng(number)
    picture, boxes = random.integers(0, 90, (height, width, 3), np.uint8), []
    for half in range(2):
        label, sides = random.integers(3), random.integers(width // 5, 2 * width // 5, 2)
        left = half * width // 2 + random.integers(width // 2 - sides[0])
        top = random.integers(height - sides[1])
        picture[top : top + sides[1], left : left + sides[0], label] = 255
        boxes.append([int(x) for x in (label, left, top, left + sides[0], top + sides[1])])
    return picture, boxes


def write_boxed(folder, numbers):
    """In YOLO's layout."""
    (folder / "labels").mkdir(parents=True)
    for number in numbers:
        picture, boxes = boxed_picture(number)
        save(picture, folder / f"images/{number}.png")
        lines = [
            f"{label} {(left + right) / 128} {(top + bottom) / 128}"
            f" {(right - left) / 64} {(bottom - top) / 64}\n"
            for label, left, top, right, bottom in boxes
        ]
        (folder / f"labels/{number}.txt").write_text("".join(lines))
    (folder / "classes.txt").write_text("\n".join(TAGS))
    return folder


def woven_picture(number, is_defective=False):
    """Stripes with a little noise and perhaps a spot, and the spot's mask."""
    random = np.random.default_rng(number)
    stripes = np.sin(np.arange(64) * 0.8 + random.uniform(0, 6)) * 40 + 120
    picture, mask = (
        (stripes + random.normal(0, 4, (64, 64))).astype(np.uint8),
        np.zeros((64, 64), np.uint8),
    )
    if is_defective:
        y, x = random.integers(8, 44, 2)
        picture[y : y + 12, x : x + 12] = mask[y : y + 12, x : x + 12] = 255
    return picture, mask


def write_inspected(folder, good=40):
    """In MVTec's layout."""
    for number in range(good + 16):
        is_defective = number >= good + 8
        picture, mask = woven_picture(number, is_defective)
        part = "train/good" if number < good else "test/spot" if is_defective else "test/good"
        save(picture, folder / f"{part}/{number}.png")
        if is_defective:
            save(mask, folder / f"ground_truth/spot/{number}_mask.png")
    return folder


def write_samples(task, folder):
    if task == "anomaly":
        return write_inspected(folder)
    if task == "detect":
        return write_boxed(folder, range(100))
    if task == "tag":
        return write_tagged(folder, range(250)).parent
    if task == "classify":
        return write_classes(folder, 30)
    if task == "regress":
        rows = np.random.default_rng(0).integers(0, 100, (40, 2))
        lines = [f"{a},{'xyz'[b % 3]},{a / 4 + b % 3}" for a, b in rows]
        (folder / "table.csv").write_text("\n".join(["size,kind,price", *lines]))
        return folder / "table.csv"
    if task == "translate":
        write_blocks(folder / "target", change=lambda pixels: 255 - pixels)
        return write_blocks(folder / "input").parent
    if task == "segment":
        for i in range(10):
            save(blocks(i), folder / f"images/{i}.png")
            save((blocks(i)[..., 0] > 128).astype(np.uint8), folder / f"masks/{i}.png")
        return folder
    return write_blocks(folder)


def write_task(task, folder, device="cpu"):
    """The data's path, and flags."""
    (folder / "samples").mkdir(parents=True)
    head = HEADS.get(task, '{ type = "conv2d", kernel = 1 }')
    layers = (
        '{ type = "linear", outputs = 4 }, { type = "relu" }, { type = "linear" }'
        if task == "regress"
        else f"{HIDDEN}, {head}"
    )
    network = BACKBONE if task in ON_A_BACKBONE else f"layers = [{layers}]"
    network += "\nsize = 32" * (task == "autoencode")
    (folder / "recipe.toml").write_text(f'task = "{task}"\nbatch = 8\n{network}')
    flags = ["--recipe", folder / "recipe.toml", "--device", device]
    return write_samples(task, folder / "samples"), flags + ["--noise", 20] * (task == "denoise")


def answer_of(model):
    """Some of the numbers that a model of the Python package gives for a fixed input."""
    if model.task == "detect":  # it needs objects, and its weaker boxes come in no firm order
        pictures = np.stack([boxed_picture(i)[0] for i in range(16)])
        (rows,) = model.run(pictures.transpose(0, 3, 1, 2) / 255)
        return rows[:2].ravel().astype(float)
    shape = (1, *model.input_shape)
    (y,) = model.run(np.sin(np.arange(np.prod(shape))).reshape(shape) / 2 + 0.5)
    return y.ravel()[:: y.size // 16 + 1].astype(float)
