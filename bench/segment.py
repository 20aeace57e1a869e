"""Fine-tunes a timm backbone under a pyramid in PyTorch, on CamVid; prints the mean IoU.

python bench/segment.py STREETS convnext_atto.d2_in1k.safetensors STEPS

STREETS has train/, trainannot/, val/ and valannot/. The weights' file is named for its timm model.
"""

import math
import sys
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
CLASSES = IGNORED = 11
BATCH, WIDTH = 8, 96


def block(inputs: int, outputs: int, kernel: int) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.SiLU())


class Pyramid(nn.Module):
    def __init__(self, channels: list[int]) -> None:
        super().__init__()
        self.narrow = nn.ModuleList(block(count, WIDTH, 1) for count in channels)
        self.blend = nn.ModuleList(block(WIDTH, WIDTH, 3) for _ in channels)
        self.classes = nn.Conv2d(WIDTH, CLASSES, 1)

    def forward(self, features: list[Tensor]) -> Tensor:
        y = None
        for x, narrow, blend in reversed(list(zip(features, self.narrow, self.blend, strict=True))):
            own = narrow(x)
            y = blend(own if y is None else own + functional.interpolate(y, own.shape[2:]))
        logits: Tensor = self.classes(y)
        return logits


def read(folder: Path) -> Tensor:
    pictures = [np.atleast_3d(np.asarray(Image.open(file))) for file in sorted(folder.iterdir())]
    return torch.from_numpy(np.stack(pictures)).to(DEVICE).permute(0, 3, 1, 2)


def uniform(low: float, high: float) -> Tensor:
    return torch.empty(BATCH, device=DEVICE).uniform_(low, high)


def augmented(pictures: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
    """Zooms, mirrors and jitters."""
    side = uniform(math.log(0.5), math.log(1.33)).exp()
    x, y = (uniform(-1, 1) * (1 - side).abs() for _ in range(2))
    maps = torch.stack([side * uniform(-1, 1).sign(), 0 * side, x, 0 * side, side, y], 1)
    grid = functional.affine_grid(maps.view(-1, 2, 3), list(masks.shape), align_corners=False)
    pixels = functional.grid_sample(pictures / 255, grid, align_corners=False)
    labels = functional.grid_sample(masks + 1.0, grid, "nearest", align_corners=False).long() - 1
    saturation, brightness = (uniform(0.7, 1.3).view(-1, 1, 1, 1) for _ in range(2))
    pixels = torch.lerp(pixels.mean(1, keepdim=True), pixels, saturation) * brightness
    return pixels.clamp(0, 1), labels.where(labels >= 0, IGNORED)[:, 0]


def main() -> None:
    folder, weights, steps = Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    pictures, masks = read(folder / "train"), read(folder / "trainannot")
    backbone = timm.create_model(
        weights.stem,
        pretrained=True,
        pretrained_cfg_overlay={"file": str(weights)},
        features_only=True,
    )
    network = nn.Sequential(backbone, Pyramid(backbone.feature_info.channels()[-4:]))
    network.to(DEVICE, memory_format=torch.channels_last)
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], device=DEVICE)[
        ..., None, None
    ]

    def logits_of(pixels: Tensor) -> Tensor:
        with torch.autocast(DEVICE, torch.bfloat16, enabled=DEVICE == "cuda"):
            coarse = network[1](backbone((pixels - mean) / deviation)[-4:])
        return functional.interpolate(coarse.float(), pixels.shape[2:], mode="bilinear")

    sizes = [p.square().mean().sqrt().item() for p in backbone.parameters() if p.dim() > 1]
    groups = [
        {
            "params": [p for p in part.parameters() if (p.dim() > 1) == decays],
            "lr": rate,
            "weight_decay": 0.05 * decays,
        }
        for part, rate in zip(network, (float(np.median(sizes)) / 150, 2e-3), strict=True)
        for decays in (False, True)
    ]
    optimizer = torch.optim.AdamW(groups, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer,
        lambda step: min(
            10 * (step + 1) / steps, (1 + math.cos(math.pi * max(step / steps - 0.1, 0) / 0.9)) / 2
        ),
    )
    counts = masks.flatten().bincount()[:CLASSES]
    rarity = (counts.max() / counts).sqrt()
    for _ in range(steps):
        picks = torch.randint(len(pictures), (BATCH,), device=DEVICE)
        pixels, labels = augmented(pictures[picks], masks[picks])
        optimizer.zero_grad()
        functional.cross_entropy(logits_of(pixels), labels, rarity, ignore_index=IGNORED).backward()
        optimizer.step()
        schedule.step()

    network.eval()
    with torch.no_grad():
        found = torch.cat(
            [logits_of(part / 255).argmax(1, True) for part in read(folder / "val").split(BATCH)]
        )
    pairs = (read(folder / "valannot").long() * CLASSES + found).flatten()
    confusion = pairs.bincount(minlength=CLASSES**2)[: CLASSES**2].view(CLASSES, CLASSES)
    print(
        (confusion.diag() / (confusion.sum(0) + confusion.sum(1) - confusion.diag())).mean().item()
    )


if __name__ == "__main__":
    main()
