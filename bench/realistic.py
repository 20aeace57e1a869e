"""Times PyTorch's step of realistic 4x upscaling, as a CUDA graph: realistic.py

The networks, the batch and the losses are those of `convoy train --scale 4 --realistic` without a
perceptual loss. Convoy's own time is the `train_s` of such a run, over its steps.
"""

import json
import time

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import spectral_norm

BATCH, SIDE, SCALE, WIDTH, NOISE, STEPS = 16, 96, 4, 64, 5, 1000


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


def same(inputs: int, outputs: int) -> nn.Module:
    return nn.Conv2d(inputs, outputs, 3, padding=1)


def networks() -> tuple[nn.Module, nn.Module]:
    blocks = [Residual(same(WIDTH, WIDTH), nn.LeakyReLU(0.2), same(WIDTH, WIDTH)) for _ in range(6)]
    generator = nn.Sequential(
        same(3 + NOISE, WIDTH), *blocks, same(WIDTH, 3 * SCALE**2), nn.PixelShuffle(SCALE)
    )
    critic, inputs = nn.Sequential(), 6
    for outputs, stride in [(32, 1), (64, 2), (64, 1), (128, 2), (128, 1)]:
        critic.append(spectral_norm(nn.Conv2d(inputs, outputs, 2 + stride, stride, 1)))
        critic.append(nn.LeakyReLU(0.2))
        inputs = outputs
    return generator, critic.append(same(inputs, 1))


def main() -> None:
    torch.backends.cudnn.benchmark = True
    torch.set_default_device("cuda")
    torch.cuda.set_stream(torch.cuda.Stream())
    generator, critic = (net.to(memory_format=torch.channels_last) for net in networks())
    average = [weight.detach().clone() for weight in generator.parameters()]
    optimizers = [
        torch.optim.Adam(net.parameters(), 5e-4, (0.5, 0.99), fused=True, capturable=True)
        for net in (generator, critic)
    ]
    real = torch.randn(BATCH, SIDE, SIDE, 3).permute(0, 3, 1, 2)

    def scores(picture: Tensor, plain: Tensor) -> Tensor:
        detail = picture - plain
        return critic(
            torch.cat([10 * detail * (1 + 8 * detail.abs()).rsqrt(), 2 * plain], 1)
        ).float()

    def step() -> None:
        small = functional.interpolate(real, SIDE // SCALE, mode="bicubic", antialias=True)
        plain = functional.interpolate(small, SIDE, mode="bicubic")
        noise = torch.randn(BATCH, *small.shape[2:], NOISE).permute(0, 3, 1, 2) / 4
        with (
            torch.autocast("cuda", torch.bfloat16, cache_enabled=False),
            nn.utils.parametrize.cached(),
        ):
            made = plain + generator(torch.cat([small, noise], 1)) / 4
            of_made, of_real = scores(made, plain), scores(real, plain)
        losses = [
            (made - real).abs().mean() + 0.3 * of_made.square().mean(),
            (of_made - 1).square().mean() + of_real.square().mean(),
        ]
        for optimizer, loss in zip(optimizers, losses, strict=True):
            optimizer.zero_grad()
            loss.backward(inputs=optimizer.param_groups[0]["params"], retain_graph=True)
        for optimizer in optimizers:
            optimizer.step()
        with torch.no_grad():
            torch._foreach_lerp_(average, list(generator.parameters()), 0.002)

    for _ in range(5):
        step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(STEPS):
        graph.replay()
    torch.cuda.synchronize()
    print(json.dumps({"step_ms": 1000 * (time.perf_counter() - start) / STEPS}))


if __name__ == "__main__":
    main()
