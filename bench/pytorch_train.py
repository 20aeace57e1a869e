"""Trains `small` for three epochs by Convoy's recipe: pytorch_train.py FASHION_MNIST."""

import gzip
import json
import sys
from pathlib import Path

import torch
from models import small

EPOCHS, BATCH = 3, 128


def read_part(folder: Path, part: str) -> tuple[torch.Tensor, torch.Tensor]:
    def read(name: str, header: int) -> torch.Tensor:
        contents = bytearray(gzip.decompress((folder / f"{part}-{name}-ubyte.gz").read_bytes()))
        return torch.frombuffer(contents, dtype=torch.uint8, offset=header)

    return read("images-idx3", 16).view(-1, 1, 28, 28), read("labels-idx1", 8).long()


def main() -> None:
    (x, y), (test_x, test_y) = (read_part(Path(sys.argv[1]), part) for part in ("train", "t10k"))
    model = small().to(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(
        model.parameters(), 0.1, momentum=0.9, nesterov=True, weight_decay=5e-4, fused=True
    )

    def logits(pixels: torch.Tensor) -> torch.Tensor:
        return model((pixels / 255 - 0.286) / 0.353)

    used = len(x) // BATCH * BATCH
    batches = torch.cat([torch.randperm(len(x))[:used] for _ in range(EPOCHS)]).split(BATCH)
    for step, index in enumerate(batches, 1):
        done = step / len(batches)
        optimizer.param_groups[0]["lr"] = 0.1 * min(done / 0.2, (1 - done) / 0.8)
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(logits(x[index]), y[index]).backward()
        optimizer.step()
    model.eval()
    with torch.no_grad():
        guesses = torch.cat([logits(part).argmax(1) for part in test_x.split(BATCH)])
    print(json.dumps({"accuracy": (guesses == test_y).double().mean().item()}))


if __name__ == "__main__":
    main()
