"""Noisy 12x12 pictures, bright in the third of the rows that their class names."""

import gzip
import struct

import numpy as np


def pictures_and_labels(count):
    labels = (np.arange(count) % 3).astype(np.uint8)
    pictures = np.random.default_rng(count).integers(0, 128, (count, 12, 12), dtype=np.uint8)
    pictures[np.arange(12) // 4 == labels[:, None]] += 100
    return pictures, labels


def idx_bytes(array):
    return struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape) + array.tobytes()


def write_part(folder, prefix, count, packed=True):
    folder.mkdir(exist_ok=True)
    names = (f"{prefix}-images-idx3-ubyte", f"{prefix}-labels-idx1-ubyte")
    for name, array in zip(names, pictures_and_labels(count), strict=True):
        if packed:
            (folder / f"{name}.gz").write_bytes(gzip.compress(idx_bytes(array)))
        else:
            (folder / name).write_bytes(idx_bytes(array))
