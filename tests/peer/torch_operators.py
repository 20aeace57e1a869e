"""PyTorch expressions that are too long for a case's own line."""


def five_steps(weights, curvature, make_optimizer):
    weights = weights.clone().requires_grad_()
    optimizer = make_optimizer([weights])
    for _ in range(5):
        optimizer.zero_grad()
        (curvature * weights**2).sum().backward()
        optimizer.step()
    return weights.detach()
