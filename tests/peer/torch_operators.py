"""PyTorch expressions that are too long for a case's own line."""

import torch

TO_XYZ = torch.tensor(
    [
        [0.4124564, 0.3575761, 0.1804375],
        [0.2126729, 0.7151522, 0.0721750],
        [0.0193339, 0.1191920, 0.9503041],
    ],
    dtype=torch.float64,
) / torch.tensor([[0.95047], [1], [1.08883]], dtype=torch.float64)


def five_steps(weights, curvature, make_optimizer):
    weights = weights.clone().requires_grad_()
    optimizer = make_optimizer([weights])
    for _ in range(5):
        optimizer.zero_grad()
        (curvature * weights**2).sum().backward()
        optimizer.step()
    return weights.detach()


def coord_channels(x):
    n, _, height, width = x.shape
    down, across = torch.meshgrid(
        torch.arange(height, dtype=x.dtype) / height,
        torch.arange(width, dtype=x.dtype) / width,
        indexing="ij",
    )
    planes = torch.stack([across, down, 1 - (2 * across - 1).abs(), 1 - (2 * down - 1).abs()])
    return torch.cat([x, planes.expand(n, -1, -1, -1)], 1)


def rgb_to_lab(rgb):
    linear = torch.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    t = torch.einsum("oc,ncij->noij", TO_XYZ, linear)
    x, y, z = torch.where(t > 216 / 24389, t ** (1 / 3), (24389 * t / 27 + 16) / 116).unbind(1)
    return torch.stack([1.16 * y - 0.16, 5 * (x - y), 2 * (y - z)], 1)


def lab_to_rgb(lab):
    y = (lab[:, 0] + 0.16) / 1.16
    f = torch.stack([y + lab[:, 1] / 5, y, y - lab[:, 2] / 2], 1)
    t = torch.where(f > 6 / 29, f**3, (116 * f - 16) * 27 / 24389)
    linear = torch.einsum("oc,ncij->noij", TO_XYZ.inverse(), t)
    knee = 0.04045 / 12.92
    curved = 1.055 * linear.clamp(min=knee) ** (1 / 2.4) - 0.055
    return torch.where(linear <= knee, 12.92 * linear, curved).clamp(0, 1)
