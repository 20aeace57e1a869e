"""Sound files of each kind, for the fuzzer to start from."""

import gzip
import io
import json
import os
import struct
from pathlib import Path

import box_files
import numpy as np
import onnx
from PIL import ExifTags, Image, PngImagePlugin

ROOT = Path(__file__).resolve().parents[2]
ONNX_CASES = Path(os.environ.get("ONNX_TESTDATA", "/usr/share/libonnx-testdata/data"))
PIXELS = (np.arange(6 * 5 * 4) * 37 % 256).astype(np.uint8).reshape(6, 5, 4)
LABELS = np.arange(6, dtype=np.uint8) % 2
TARGETS = [LABELS, LABELS.astype("U2"), np.eye(6), PIXELS > 99, LABELS / 3]
MOST_BYTES = 30000


def contents(folder, pattern):
    return [path.read_bytes() for path in folder.glob(pattern) if path.stat().st_size < MOST_BYTES]


def saved(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def pictures(kind, modes):
    images = [Image.fromarray(PIXELS).convert(mode) for mode in modes]
    return [saved(lambda file, image=image: image.save(file, kind)) for image in images]


def run_length_bitmap(bits, compression):
    rows = b"\3\1\0\3\1\0\1\0\0\0\0\2\1\1\2\1\0\1"
    header = struct.pack("<IiiHHIIiiII", 40, 8, 3, 1, bits, compression, len(rows), 0, 0, 2, 0)
    return b"BM" + struct.pack("<III", 62 + len(rows), 0, 62) + header + bytes(range(8)) + rows


def pair(inputs, targets=b""):
    return struct.pack("<H", len(targets)) + targets + inputs


def idx():
    def file(array):
        return struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape) + array.tobytes()

    for pack in (bytes, gzip.compress):
        for array in (PIXELS, PIXELS[..., None]):
            yield pair(pack(file(array)), pack(file(LABELS)))


def npy():
    def file(array):
        return saved(lambda buffer: np.save(buffer, array))

    kinds = ["u1", ">u2", "f2", "f4", "<i8", "?", "U3", "g"]
    arrays = [PIXELS.astype(kind) for kind in kinds] + [PIXELS[0], PIXELS.T, PIXELS[None]]
    yield from (pair(file(array)) for array in arrays)
    yield from (pair(file(x), file(y)) for x in (PIXELS, PIXELS[:, 0]) for y in TARGETS)


def npz():
    for y in TARGETS:
        yield saved(lambda file, y=y: np.savez(file, x=PIXELS, y=y))
        yield saved(lambda file, y=y: np.savez_compressed(file, x_train=PIXELS[:, 0], y_train=y))


def onnx_graphs():
    """ONNX's own cases, with every input but the first made a weight, as in a real file."""
    for path in ONNX_CASES.glob("*/*/model.onnx"):
        model = onnx.load(path)
        weights = {tensor.name for tensor in model.graph.initializer}
        ports = [port for port in model.graph.input if port.name not in weights]
        if not all(port.type.HasField("tensor_type") for port in ports):
            continue
        for number, port in enumerate(ports[1:], 1):
            tensor = onnx.load_tensor(path.parent / f"test_data_set_0/input_{number}.pb")
            tensor.name = port.name
            model.graph.initializer.append(tensor)
        if model.ByteSize() < MOST_BYTES:
            yield model.SerializeToString()


def csv():
    table = 'id,"size, m",kind,when,price\n1,2.5,a,2020-01-02,$3\n2,,b,,4%\n3,1e3,"c""",NA,5\n'
    others = ["Title\n\na;b\n1,5;2\n1.000,25;x\n", "1\t2\n3\t4\n", "file,label\na.png,cat\n"]
    texts = [text.encode() for text in (table, *others)]
    return [*texts, table.encode("utf-16"), gzip.compress(texts[0], mtime=0)]


def exif():
    for order in "<>":
        start = b"II*\0" if order == "<" else b"MM\0*"
        yield b"Exif\0\0" + start + struct.pack(f"{order}IHHHIHHI", 8, 1, 0x112, 3, 1, 6, 0, 0)
    yield b'<rdf:Description tiff:Orientation="6"/>'


def animation(kind):
    first = Image.fromarray(PIXELS[..., :3])
    return saved(
        lambda file: first.save(file, kind, save_all=True, append_images=[first.rotate(9)])
    )


def png():
    chunks = PngImagePlugin.PngInfo()
    block = next(exif())
    chunks.add_text("Raw profile type exif", f"\nexif\n{len(block):8}\n{block.hex()}\n")
    yield saved(lambda file: Image.fromarray(PIXELS).save(file, "PNG", pnginfo=chunks))
    yield from pictures("PNG", ["1", "P", "LA"])


def coco():
    for shape in (
        [[0, 0, 3.5, 1, 1, 2]],
        {"size": [2, 4], "counts": [1, 3, 4]},
        {"size": [2, 4], "counts": "134"},
        [],
    ):
        yield json.dumps(
            {
                "images": [{"id": 1, "file_name": "1.jpg", "height": 2, "width": 4}],
                "annotations": [
                    {"image_id": 1, "category_id": 2, "segmentation": shape, "bbox": [0, 0, 1, 1]}
                ],
                "categories": [{"id": 2, "name": "cat"}],
            }
        ).encode()


def labelme():
    for kind, corners in (("polygon", 3), ("rectangle", 2), ("circle", 2)):
        shape = {"label": "cat", "shape_type": kind, "points": [[2, 2], [3, 1.5], [1, 0]][:corners]}
        yield json.dumps({"shapes": [shape], "imageHeight": 5, "imageWidth": 6}).encode()


def heif():
    turned = Image.Exif()
    turned[ExifTags.Base.Orientation] = 5
    yield saved(lambda file: Image.fromarray(PIXELS).save(file, "AVIF", exif=turned))
    yield from pictures("AVIF", ["L", "RGB"])
    yield animation("AVIF")


def tiff():
    heights = Image.fromarray(PIXELS[..., 0] - np.float32(37))
    yield saved(lambda file: heights.save(file, "TIFF", tiffinfo={42113: "-37"}))
    yield from pictures("TIFF", ["1", "P", "LA", "RGBX", "CMYK", "I", "I;16"])


def boxes(*writers):
    drawn = [box_files.Drawing("a.png", 5, 7, [(name, 1, 2, 4, 6.5) for name in box_files.CLASSES])]
    return lambda: [text.encode() for writer in writers for text in writer(drawn).values()]


SEEDS = {
    "model": lambda: contents(ROOT / "tests/fixtures", "*/*.safetensors"),
    "onnx": lambda: [*contents(ROOT / "tests/fixtures", "*/*.onnx"), *onnx_graphs()],
    "onnx_graph": onnx_graphs,
    "checkpoint": lambda: contents(ROOT / "tests/fixtures", "*/*.ckpt"),
    "recipe": lambda: contents(ROOT / "recipes", "*.toml"),
    "csv": csv,
    "list": lambda: [b"a/1.pgm cat\r\n#\n2 b dog\n", b"0\t1.pgm\n1\ta/2 b.pgm", b"1\n2 b\n"],
    "jsonl": lambda: [b'{"file": "1.png", "y": 1.5}\n\n{"tags": ["a", "b"], "y": null}'],
    "coco": coco,
    "labelme": labelme,
    "yolo": lambda: [b"0 0.1 0.1 0.9 0.2 0.5 1\r\n1 .5 .5 .2 .2\n"],
    "coco_boxes": boxes(box_files.coco),
    "labelme_boxes": boxes(box_files.labelme),
    "yolo_boxes": boxes(box_files.yolo_labels),
    "voc": boxes(box_files.voc),
    "cvat": boxes(box_files.cvat),
    "createml": boxes(box_files.createml),
    "box_table": boxes(
        box_files.tensorflow,
        box_files.retinanet,
        box_files.table("id,bbox", '{stem},"[{l}, {t}, {r}, {b}]"'),
    ),
    "yolo_yaml": lambda: [
        b"path: .\ntrain: [a, b.txt]\nnames: [a, 'b']\n",
        b"kpt_shape: [1, 2]\nnames:\n  0: a\n",
    ],
    "npz": npz,
    "npy": npy,
    "idx": idx,
    "cifar": lambda: [bytes(3073) + b"\1" * 3073 + b"cat\r\n\ndog \n"],
    "bmp": lambda: [
        *pictures("BMP", ["1", "L", "P", "RGB", "RGBA"]),
        run_length_bitmap(8, 1),
        run_length_bitmap(4, 2),
    ],
    "pnm": lambda: [*pictures("PPM", ["1", "L", "RGB"]), b"P1\n#c\n2 1\n01", b"P3 1 1 999 1 2 3 "],
    "ppm_stream": lambda: [b"".join(pictures("PPM", ["L", "RGB"])), b"P5#c\n1 1 999 \1\2\n"],
    "exif": exif,
    "jpeg_frames": lambda: [animation("MPO"), b"".join(pictures("JPEG", ["L", "RGB"]))],
    "png": lambda: [*png(), animation("PNG")],
    "gif": lambda: [*pictures("GIF", ["1", "L", "RGBA"]), animation("GIF")],
    "heif_container": heif,
    "tiff": tiff,
}
