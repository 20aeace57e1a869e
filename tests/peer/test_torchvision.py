"""torchvision's networks, through both of PyTorch's exporters, against PyTorch."""

import functools

import pytest
import torch
import torchvision
from onnx_runner import OnnxRunner, relative_error
from torch import nn

OPTIONS = {
    "resnet50": {},
    "mobilenet_v2": {},
    "mobilenet_v3_large": {},
    "efficientnet_b0": {},
    "shufflenet_v2_x1_0": {},
    "densenet121": {},
    "regnet_y_400mf": {},
    "squeezenet1_1": {},
    "googlenet": {"aux_logits": False, "init_weights": False, "transform_input": True},
    "convnext_tiny": {"layer_scale": 0.5},
    "fcn_resnet50": {"weights_backbone": None},
}
SIDE = 64

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")


@functools.lru_cache(maxsize=1)
def random_network(name):
    """Its weights keep the signal's size, and its statistics are near those of the activations."""
    torch.manual_seed(0)
    network = torchvision.models.get_model(name, **OPTIONS[name]).eval()
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.kaiming_normal_(layer.weight)
        if isinstance(layer, nn.BatchNorm2d | nn.LayerNorm):
            nn.init.uniform_(layer.weight, 0.3, 0.8)
        if getattr(layer, "bias", None) is not None:
            nn.init.normal_(layer.bias, std=0.2)
        if isinstance(layer, nn.BatchNorm2d):
            layer.train().momentum = 1.0
    with torch.no_grad():
        network(torch.randn(8, 3, SIDE, SIDE))
    return network.eval()


def output_of(network, x):
    y = network(x)
    return y["out"] if isinstance(y, dict) else y


@pytest.fixture
def runner(build, device, tmp_path):
    yield OnnxRunner(build, device, tmp_path)
    for path in tmp_path.iterdir():
        path.unlink()  # hundreds of megabytes


def check_outputs(runner, network, path, inputs):
    results = runner(path, *(x.numpy() for x in inputs))
    for x, actual in zip(inputs, results, strict=True):
        with torch.no_grad():
            expected = output_of(network, x).numpy()
        if len(x) > 1:
            assert relative_error(expected[0], expected[1]) > 0.01, "the input makes no difference"
        error = relative_error(actual, expected)
        print(f" {error:.1e}", end="")
        assert error < 1e-3


@pytest.mark.parametrize("exporter", ["torchscript", "dynamo"])
@pytest.mark.parametrize("name", OPTIONS)
def test_outputs_at_any_batch(runner, name, exporter, tmp_path):
    network, path = random_network(name), tmp_path / "model.onnx"
    inputs = [torch.randn(batch, 3, SIDE, SIDE) for batch in (1, 3)]
    torch.onnx.export(network, (inputs[0],), path, dynamo=exporter == "dynamo", verbose=False)
    print(f"\n{name} by {exporter}:", end="")
    check_outputs(runner, network, path, inputs)


def test_adaptive_pooling_over_uneven_cells(runner, tmp_path):
    """As in VGG and AlexNet at most sizes. Only dynamo exports it."""
    network, path = nn.Sequential(nn.Conv2d(3, 8, 5, 9), nn.AdaptiveAvgPool2d(7)), tmp_path / "m"
    inputs = [torch.randn(batch, 3, 40, 128) for batch in (1, 3)]
    torch.onnx.export(network.eval(), (inputs[0],), path, verbose=False)
    check_outputs(runner, network, path, inputs)


@pytest.mark.parametrize("exporter", ["torchscript", "dynamo"])
def test_a_segmenter_takes_any_size(runner, exporter, tmp_path):
    network, path = random_network("fcn_resnet50"), tmp_path / "model.onnx"
    inputs = [torch.randn(2, 3, SIDE, SIDE), torch.randn(1, 3, 45, 70)]
    if exporter == "dynamo":
        free = {"dynamic_shapes": (dict.fromkeys([0, 2, 3], torch.export.Dim.DYNAMIC),)}
    else:
        free = {"dynamic_axes": {"x": {0: "batch", 2: "height", 3: "width"}}, "dynamo": False}
    torch.onnx.export(network, (inputs[0],), path, input_names=["x"], verbose=False, **free)
    check_outputs(runner, network, path, inputs)


@pytest.mark.parametrize("name", [name for name in OPTIONS if name != "fcn_resnet50"])
def test_gradients_in_training(runner, name, tmp_path):
    network, path = random_network.__wrapped__(name), tmp_path / "model.onnx"
    x = torch.randn(8, 3, SIDE, SIDE)
    # Without folding, batch norm stays in the file. Dropout is left out of it.
    torch.onnx.export(network, (x,), path, dynamo=False, do_constant_folding=False)
    for layer in network.modules():
        layer.training = isinstance(layer, nn.BatchNorm2d)
    network.double()(x.double()).square().mean().backward()
    expected = {key: value.grad.norm().item() for key, value in network.named_parameters()}

    report = runner.report(path, [x.numpy()], "train")
    assert report["gradients"] == pytest.approx(
        expected, rel=0.02, abs=1e-5 * max(expected.values())
    )
    layers = {key.rpartition(".")[0] for key in expected}
    assert layers <= {layer for _, layer in report["nodes"]}
