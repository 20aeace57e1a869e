"""Layers, gradients, optimizers and the trainer."""

import convoy
import numpy as np
import pytest
from convoy import nn, ops, optim
from idx_files import pictures_and_labels
from numpy.testing import assert_allclose


@pytest.fixture
def samples():
    pictures, labels = pictures_and_labels(60)
    return (pictures[:, None] / 255).astype(np.float32), labels.astype(np.int64)


class Gated(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(4, 3, padding=1, bias=False), nn.BatchNorm(), ops.relu)
        self.head = nn.Linear(3)

    def forward(self, x):
        return self.head(self.body(x) * self.parameter("gate", [4, 1, 1], nn.Init.constant(1)))


def test_children_are_named_as_in_pytorch_and_follow_the_mode(samples):
    network = Gated()
    network(samples[0])
    weights = ["gate", "body.0.weight", "body.1.weight", "body.1.bias", "head.weight", "head.bias"]
    assert list(network.parameters()) == weights
    assert set(network.state()) - set(weights) == {"body.1.running_mean", "body.1.running_var"}
    network.training = False
    assert not network.body.training


@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda: nn.Conv2d(4, (3, 1), stride=(1, 2), padding=(1, 0), groups=2), (2, 4, 6, 3)),
        (lambda: nn.ConvTranspose2d(3, 2, stride=2, output_padding=(1, 0)), (2, 3, 13, 12)),
        (lambda: nn.PassThroughConv2d(5, 3, freeze=1), (2, 5, 6, 6)),
        (lambda: nn.LocallyConnected(3, 3), (2, 3, 6, 6)),
        (lambda: nn.MaxPool2d(3, 1), (2, 2, 4, 4)),
        (lambda: nn.AvgPool2d((2, 3)), (2, 2, 3, 2)),
        (lambda: nn.RandomCrop2d((2, 5)), (2, 2, 2, 5)),
        (lambda: nn.FadingNoiseChannels(3), (2, 5, 6, 6)),
        (
            lambda: nn.Sequential(
                nn.PositionBias(),
                nn.PositionAffine(),
                nn.Prelu(),
                nn.GroupNorm(2),
                nn.InstanceNorm(),
                nn.LayerNorm(),
                nn.Dropout(),
            ),
            (2, 2, 6, 6),
        ),
    ],
)
def test_each_layer_takes_its_arguments(make, shape):
    assert make()(np.ones((2, 2, 6, 6), np.float32)).shape == shape


def test_a_layer_belongs_to_one_network():
    layer = nn.Linear(1)
    network = nn.Sequential(layer)
    with pytest.raises(convoy.UsageError, match="not yet part of a network"):
        nn.Sequential(layer)
    with pytest.raises(convoy.UsageError, match="not yet part of a network"):
        layer.parent = network


def test_a_layer_in_a_list_is_refused_as_it_would_never_train(samples):
    class Careless(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = [nn.Linear(3)]

        def forward(self, x):
            return self.layers[0](x)

    with pytest.raises(convoy.Error, match="no module's child"):
        Careless()(samples[0])


def test_a_compiled_function_is_traced_once_for_each_shape():
    traces = []

    @convoy.compile
    def both(x):
        traces.append(x.shape)
        return x + 1, x * 2

    for size in (2, 2, 3, 2):
        x = np.arange(size, dtype=np.float32)
        assert_allclose(both(x), (x + 1, x * 2))
    assert traces == [(2,), (3,)]


def test_an_exception_inside_a_trace_comes_through_and_does_no_harm():
    with pytest.raises(ZeroDivisionError):
        convoy.compile(lambda x: 1 / 0)(np.ones(1))
    with pytest.raises(TypeError, match="returns Tensors"):
        convoy.compile(lambda x: 3)(np.ones(1))
    assert ops.sum(np.ones(3)).item() == 3


@pytest.mark.parametrize(
    ("rule", "first_step"),
    [
        (optim.Sgd(0.1, weight_decay=0.5), 0.1 * (4 + 0.5 * 2)),
        (optim.Sgd(0.1, momentum=0.5, nesterov=True), 0.1 * 4 * 1.5),
        (optim.Momentum(0.1), 0.4),
        (optim.Adam(0.1, epsilon=4), 0.05),
        (optim.AdamW(0.1, weight_decay=0.5), 0.1 + 0.1 * 0.5 * 2),
        (optim.Adagrad(0.1, epsilon=12), 0.025),
        (optim.RmsProp(0.1, smoothing=0.75), 0.2),
        (optim.Muon(0.1, momentum=0.5, iterations=3, weight_decay=0.5), 0.1),
    ],
)
def test_each_rule_takes_its_first_step(rule, first_step):
    w = convoy.tensor([2.0])
    optim.Optimizer([w], rule).step(convoy.grad(lambda: ops.sum(w * w), [w]))
    assert w.item() == pytest.approx(2 - first_step, rel=1e-5)


def test_a_network_of_ones_own_trains_and_runs_from_the_command(
    samples, device, command, data, tmp_path
):
    network, seen = Gated(), []
    x, labels = (convoy.tensor(array, device=device) for array in samples)
    progress = convoy.fit(
        network,
        x,
        labels,
        ops.softmax_cross_entropy,
        epochs=20,
        batch=20,
        optimizer=optim.Adam(0.01),
        callback=seen.append,
    )
    assert (progress.step, seen[-1].epoch) == (60, 20)
    convoy.save_classifier(tmp_path / "m", network, (1, 12, 12))
    assert command.result("eval", tmp_path / "m", data)["accuracy"] > 0.95
    assert_allclose(convoy.load_network(tmp_path / "m", device)(x), network(x), atol=1e-5)


def test_a_callback_ends_the_run(samples):
    def fit(callback):
        return convoy.fit(
            nn.Linear(3), *samples, ops.softmax_cross_entropy, epochs=99, callback=callback
        )

    assert fit(lambda progress: progress.epoch < 2).step == 2
    with pytest.raises(KeyError):
        fit(lambda progress: {}["missing"])
