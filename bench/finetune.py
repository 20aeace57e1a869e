"""Fine-tunes a ResNet-18 in PyTorch as recipes/finetune.toml does; prints one JSON line.

    python3 finetune.py DATA WEIGHTS.safetensors RATE SEED

DATA has train/ and val/, each with a folder of square pictures for each class.
"""

import json
import math
import sys
from pathlib import Path

import tomllib
import torch
import torchvision
from safetensors.torch import load_file
from torchvision import transforms

RECIPE = tomllib.loads((Path(__file__).parents[1] / "recipes/finetune.toml").read_text())
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
SIDE = 224
NORMALIZE = transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


def read_part(folder: Path) -> tuple[torch.Tensor, torch.Tensor]:
    frame = transforms.Resize((SIDE, SIDE), transforms.InterpolationMode.BICUBIC)
    steps = transforms.Compose([frame, transforms.ToTensor()])
    pictures, labels = zip(*torchvision.datasets.ImageFolder(folder, steps), strict=True)
    return torch.stack(pictures).to(DEVICE), torch.tensor(labels, device=DEVICE)


def rate_factor(step: int, steps: int) -> float:
    rise = float(RECIPE["warmup"]) * steps
    if step < rise:
        return min((step + 1) / rise, 1)
    return (1 + math.cos(math.pi * (step - rise) / (steps - rise))) / 2


def main(data: Path, weights: str, rate: float, seed: int) -> None:
    torch.manual_seed(seed)
    pictures, labels = read_part(data / "train")
    network = torchvision.models.resnet18()
    network.load_state_dict(load_file(weights))
    network.fc = torch.nn.Linear(512, int(labels.max()) + 1)
    network.to(DEVICE, memory_format=torch.channels_last)
    batch = RECIPE["batch"]
    steps = RECIPE["epochs"] * (len(labels) // batch)
    optimizer = torch.optim.AdamW(network.parameters(), rate, weight_decay=RECIPE["weight_decay"])
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: rate_factor(step, steps))
    crop = transforms.RandomResizedCrop(SIDE, (RECIPE["augment"]["crop"], 1))
    for _ in range(RECIPE["epochs"]):
        for chosen in torch.randperm(len(labels))[: len(labels) // batch * batch].split(batch):
            x = NORMALIZE(torch.stack([crop(picture) for picture in pictures[chosen]]))
            with torch.autocast(DEVICE, torch.bfloat16, enabled=DEVICE == "cuda"):
                loss = torch.nn.functional.cross_entropy(
                    network(x), labels[chosen], label_smoothing=RECIPE["label_smoothing"]
                )
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()

    pictures, labels = read_part(data / "val")
    with torch.no_grad():
        logits = torch.cat([network.eval()(NORMALIZE(part)) for part in pictures.split(100)])
    print(json.dumps({"accuracy": float((logits.argmax(1) == labels).float().mean())}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], float(sys.argv[3]), int(sys.argv[4]))
