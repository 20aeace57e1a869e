"""Shows whether memory stays flat, over many steps and over many sizes of picture.

It needs the Python package: memory.py [DEVICE].
"""

import ctypes
import json
import os
import sys
import tempfile
from pathlib import Path

import convoy
import numpy as np

STEPS = 100_000
SIZES = 1000

Reading = tuple[float, float]


class Mallinfo2(ctypes.Structure):
    _fields_ = (
        ("before_mapped", ctypes.c_size_t * 4),
        ("mapped", ctypes.c_size_t),
        ("before_used", ctypes.c_size_t * 2),
        ("used", ctypes.c_size_t),
        ("rest", ctypes.c_size_t * 2),
    )


def resident_and_allocated_mib() -> Reading:
    """Resident memory includes freed blocks that glibc keeps, so a leak shows in the second."""
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = Mallinfo2
    heap = mallinfo2()
    return (
        round(pages * os.sysconf("SC_PAGESIZE") / 2**20, 1),
        round((heap.mapped + heap.used) / 2**20, 1),
    )


def noise(side: int) -> convoy.Tensor:
    return convoy.tensor(np.random.default_rng(0).integers(0, 256, (400, side, side, 3), np.uint8))


def over_steps(output: Path, device: str) -> list[Reading]:
    tenths: list[Reading] = []

    def note(progress: convoy.Progress) -> None:
        if progress.step >= (len(tenths) + 1) * STEPS // 10:
            tenths.append(resident_and_allocated_mib())

    data = (noise(8), np.arange(400) % 10)
    convoy.train(
        data,
        output,
        steps=STEPS,
        batch=4,
        checkpoint_every=1,
        device=device,
        callback=note,
        quiet=True,
    )
    return tenths


def over_sizes(model: convoy.Model) -> list[Reading]:
    sides = np.random.default_rng(0).permutation(
        [(h, w) for h in range(20, 260, 6) for w in range(20, 270, 10)]
    )
    tenths = []
    for count, (height, width) in enumerate(sides[:SIZES], 1):
        model.predict(np.zeros((height, width, 3), np.uint8))
        if count % (SIZES // 10) == 0:
            # The latest size's plan is kept, so each reading follows the same size.
            model.predict(np.zeros((20, 20, 3), np.uint8))
            tenths.append(resident_and_allocated_mib())
    return tenths


def main() -> None:
    device = sys.argv[1] if len(sys.argv) > 1 else "cpu"
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "model")
        print(json.dumps({"steps": over_steps(output, device)}), flush=True)
        print(json.dumps({"classify": over_sizes(convoy.load(output, device=device))}), flush=True)
        upscaler = convoy.train(noise(32), output, scale=2, steps=1, device=device, quiet=True)
        print(json.dumps({"upscale": over_sizes(upscaler)}))


if __name__ == "__main__":
    main()
