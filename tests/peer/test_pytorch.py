"""Compares what convoy_peer_dump wrote with PyTorch, from the same inputs."""

import subprocess

import expressions
import models
import pytest
import torch
import torch.nn.functional as F
import torch_operators
from safetensors import safe_open
from safetensors.torch import load_file

NETWORKS = {name: workload.build for name, workload in models.WORKLOADS.items()}
del NETWORKS["separable"]  # only a benchmark, with no name of its own in Convoy


@pytest.fixture(scope="module")
def dump(build, device, fashion_mnist, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dump")
    subprocess.run([build / "bin/convoy_peer_dump", folder, device, fashion_mnist], check=True)
    return folder


def under(prefix, tensors):
    return {
        key.removeprefix(prefix): value for key, value in tensors.items() if key.startswith(prefix)
    }


def check_case(expression, case):
    inputs, gradients = under("input/", case), under("gradient/", case)
    for name in gradients:
        inputs[name].requires_grad_()
    result = eval(expression, vars(expressions) | vars(torch_operators) | inputs)
    close = {"rtol": 1e-9, "atol": 1e-10, "equal_nan": True}
    torch.testing.assert_close(case["result"], result.detach().double(), **close)
    if gradients:
        result.backward(case["upstream"])
        torch.testing.assert_close(
            gradients, {name: inputs[name].grad for name in gradients}, **close
        )


def test_every_operator_and_gradient(dump):
    tensors = load_file(dump / "cases.safetensors")
    with safe_open(dump / "cases.safetensors", "pt") as file:
        expressions = {name: text for name, text in file.metadata().items() if "." not in name}
    assert len(expressions) > 250
    failures = []
    for name, expression in expressions.items():
        try:
            check_case(expression, under(f"{name}/", tensors))
        except (AssertionError, RuntimeError) as error:
            failures.append(f"{name}: {error}")
    assert not failures, "\n".join(failures)


def repeat_training(path):
    """Convoy's and PyTorch's losses, changes of the weights, and running statistics."""
    tensors = load_file(path)
    before, after = under("before/", tensors), under("after/", tensors)
    network = models.small().to(tensors["x/0"].dtype)
    network.load_state_dict(before)
    optimizer = torch.optim.SGD(network.parameters(), 0.01, momentum=0.9)
    steps = range(len(under("x/", tensors)))
    losses = []
    for step in steps:
        optimizer.zero_grad()
        loss = F.cross_entropy(network(tensors[f"x/{step}"]), tensors[f"labels/{step}"])
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())

    def summary(losses, state):
        changes = [
            (state[name] - before[name]).flatten() for name in before if "running" not in name
        ]
        statistics = [state[name] for name in before if "running" in name]
        return torch.stack(losses), torch.cat(changes), torch.cat(statistics)

    return summary([tensors[f"loss/{step}"] for step in steps], after), summary(
        losses, network.state_dict()
    )


def test_small_matches_for_twenty_float64_steps(dump):
    ours, theirs = repeat_training(dump / "small_f64.safetensors")
    gaps = [(a - b).abs().max().item() for a, b in zip(ours, theirs, strict=True)]
    print("largest gaps in losses, weights and statistics:", gaps)
    assert len(ours[0]) == 20
    assert max(gaps) < 1e-9


def test_small_matches_for_three_float32_steps(dump):
    ours, theirs = repeat_training(dump / "small_f32.safetensors")
    losses = (ours[0] - theirs[0]).abs().max().item()
    changes, statistics = (((ours[i] - theirs[i]).norm() / theirs[i].norm()).item() for i in (1, 2))
    print("gaps in losses, weights' change and statistics:", losses, changes, statistics)
    assert len(ours[0]) == 3
    assert losses < 1e-3
    assert changes < 0.02
    assert statistics < 3e-4


@pytest.mark.parametrize("name", NETWORKS)
def test_a_named_network_is_pytorchs(dump, name):
    tensors = load_file(dump / f"{name}.safetensors")
    network = NETWORKS[name]().eval()
    network.load_state_dict(under("state/", tensors))
    expected = network(tensors["x"]).detach()
    assert (tensors["y"] - expected).norm() < 1e-4 * expected.norm()
