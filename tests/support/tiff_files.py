"""Uncompressed TIFF files of any type and any bands, which Pillow neither writes nor reads."""

import struct
import zlib

import numpy as np

SAMPLE_FORMATS = {"u": 1, "i": 2, "f": 3}


def save_tiff(bands, path, no_data=None, as_colour=False, planar=False):
    """`bands` is [H, W] or [H, W, C]."""
    bands = np.atleast_3d(bands)
    height, width, count = bands.shape
    data = (bands.transpose(2, 0, 1) if planar else bands).tobytes()
    strips = count if planar else 1
    size = len(data) // strips
    tags = {
        256: [width],
        257: [height],
        258: [8 * bands.itemsize] * count,
        262: [2 if as_colour else 1],
        273: range(8, 8 + len(data), size),
        277: [count],
        279: [size] * strips,
        284: [2 if planar else 1],
        338: [0] * (count - (3 if as_colour else 1)),
        339: [SAMPLE_FORMATS[bands.dtype.kind]] * count,
        42113: b"" if no_data is None else f"{no_data}\0".encode(),
    }
    entries = []
    for tag, values in tags.items():
        is_text = isinstance(values, bytes)
        packed = values if is_text else struct.pack(f"<{len(values)}I", *values)
        if len(packed) > 4:
            data, packed = data + packed, struct.pack("<I", 8 + len(data))
        if values:
            entries.append(struct.pack("<HHI4s", tag, 2 if is_text else 4, len(values), packed))
    directory = struct.pack("<H", len(entries)) + b"".join(entries) + bytes(4)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"II*\0" + struct.pack("<I", 8 + len(data)) + data + directory)
    return path


def load_tiff(path):
    """[H, W, C], of a file that Convoy wrote."""
    data = path.read_bytes()
    (start,) = struct.unpack_from("<I", data, 4)
    tags = {317: [1], 339: [1]}
    for k in range(*struct.unpack_from("<H", data, start)):
        at = start + 2 + 12 * k
        tag, kind, count, offset = struct.unpack_from("<HHII", data, at)
        layout = f"<{count}{'H' if kind == 3 else 'I'}"
        tags[tag] = struct.unpack_from(
            layout, data, offset if struct.calcsize(layout) > 4 else at + 8
        )
    strips = zip(tags[273], tags[279], strict=True)
    plain = b"".join(zlib.decompress(data[at : at + size]) for at, size in strips)
    dtype = f"{'uif'[tags[339][0] - 1]}{tags[258][0] // 8}"
    bands = np.frombuffer(plain, dtype).reshape(*tags[257], *tags[256], -1)
    return bands.cumsum(1, dtype) if tags[317][0] == 2 else bands
