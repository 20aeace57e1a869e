"""Exported operators and networks against ONNX Runtime. tests/export/dump.cpp writes them."""

import shutil
import subprocess
from collections import Counter

import numpy as np
import onnx
import pytest
from onnx_files import checked_runner, input_shape_of
from onnx_runner import OnnxRunner
from safetensors import safe_open
from safetensors.numpy import load_file

TOLERANCE = 1e-4
FLATTENING = ["mlp", "lenet", "small", "speednet", "alexnet", "autoencoder"]
BACKBONES = ["resnet18", "resnet50", "mobilenetv3_small_100", "mobilenetv4_conv_small"]
ANY_SIZE = [*BACKBONES, "efficientnet_b0", "convnext_atto", "espcn", "edsr", "unet"]
# ONNX leaves open whether NaN wins a maximum, so these are compared wherever Convoy gives a number.
WITH_NAN_IN_A_MAXIMUM = {"amax_ties_and_nan", "max_pool_nan_in_each_slot"}
# ONNX's Reshape cannot settle a -1 in an empty batch, so this is only given to the checker.
WITH_NOTHING_TO_RESHAPE = "group_norm_empty"


@pytest.fixture(scope="module")
def exported(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    subprocess.run([build / "bin/convoy_export_dump", folder], check=True)
    yield folder
    shutil.rmtree(folder)  # the named networks take hundreds of megabytes


def runs_of(path):
    """Pairs of an input and Convoy's result."""
    tensors = load_file(path.with_suffix(".safetensors"))
    return [(tensors[f"x{i}"], tensors[f"y{i}"]) for i in range(len(tensors) // 2)]


def operators_in(path):
    with safe_open(path.with_suffix(".safetensors"), "np") as file:
        return set(file.metadata()["operators"].split())


def error_of(actual, expected):
    """As a share of the largest finite expected value. The others must be equal."""
    if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
        return np.inf
    finite = np.isfinite(expected)
    if not np.array_equal(actual[~finite], expected[~finite], equal_nan=True):
        return np.inf
    actual, expected = actual[finite].astype(float), expected[finite].astype(float)
    return np.abs(actual - expected).max(initial=0) / (np.abs(expected).max(initial=0) or 1)


def worst_error(path, run):
    """Of `run`, a function from an input to a result, over all of the file's inputs."""
    errors = []
    for x, y in runs_of(path):
        actual = run(x)
        if path.stem in WITH_NAN_IN_A_MAXIMUM:
            actual = np.where(np.isnan(y), y, actual)
        errors.append(error_of(actual, y))
    return np.max(errors)


@pytest.mark.parametrize("group", ["operators", "rules"])
def test_operators_agree_with_onnx_runtime(exported, group):
    runners = {path: checked_runner(path) for path in sorted(exported.glob(f"{group}/*.onnx"))}
    errors = {
        path.stem: worst_error(path, run)
        for path, run in runners.items()
        if path.stem != WITH_NOTHING_TO_RESHAPE
    }
    assert errors
    assert {name: error for name, error in errors.items() if not error <= TOLERANCE} == {}


@pytest.mark.parametrize("group", ["operators", "rules", "networks"])
def test_files_agree_after_being_read_back(build, device, exported, group, tmp_path):
    runner, errors = OnnxRunner(build, device, tmp_path), {}
    for path in sorted(exported.glob(f"{group}/*.onnx")):
        inputs, expected = zip(*runs_of(path), strict=True)
        errors[path.stem] = np.max(list(map(error_of, runner(path, *inputs), expected)))
    assert errors
    assert {name: error for name, error in errors.items() if not error <= TOLERANCE} == {}


@pytest.fixture(params=["onnxruntime", "read back"])
def runner_of(request, build, tmp_path):
    """Makes a function from a file's input to its output."""
    if request.param == "onnxruntime":
        return checked_runner
    return lambda path: lambda x: OnnxRunner(build, "cpu", tmp_path)(path, x)[0]


def test_every_stored_operator_is_tried_at_two_batches_and_two_sizes(exported):
    at_two_batches, at_two_sizes = set(), set()
    for path in exported.glob("*/*.onnx"):
        if path.parent.name == "random":
            continue
        shapes = [x.shape for x, _ in runs_of(path)]
        if len({shape[:1] for shape in shapes}) > 1:
            at_two_batches |= operators_in(path)
        if len({shape[2:] for shape in shapes}) > 1:
            at_two_sizes |= operators_in(path)
    stored = set((exported / "stored_operators").read_text().split())
    assert stored - at_two_batches == set()
    assert stored - at_two_sizes == {"locally_connected"}


@pytest.mark.parametrize("name", FLATTENING + ANY_SIZE)
def test_named_networks_agree_with_onnx_runtime(exported, name):
    assert {path.stem for path in exported.glob("networks/*.onnx")} == {*FLATTENING, *ANY_SIZE}
    path = exported / f"networks/{name}.onnx"
    assert len(runs_of(path)) == (3 if name in ANY_SIZE else 2)
    assert worst_error(path, checked_runner(path)) <= TOLERANCE


def test_layers_stay_whole_and_keep_their_names(exported):
    path = exported / "networks/resnet18.onnx"
    assert input_shape_of(path) == ["batch", 3, "height", "width"]
    graph = onnx.load(path).graph
    counts = Counter(node.op_type for node in graph.node)
    assert (counts["Conv"], counts["BatchNormalization"], counts["Add"]) == (20, 20, 8)
    assert counts["GlobalAveragePool"] == 1
    nodes = {node.name: node for node in graph.node}
    assert nodes["fc/Gemm"].input[1:] == ["fc.weight", "fc.bias"]
    assert "layer1.0.bn1.running_var" in {tensor.name for tensor in graph.initializer}
    lenet = onnx.load(exported / "networks/lenet.onnx").graph
    assert [len(node.input) for node in lenet.node if node.op_type == "Conv"] == [3, 3]


@pytest.mark.parametrize(
    ("name", "deviation"), [("noise", 3), ("flat_noise", 1), ("faded_noise", 0.25)]
)
def test_noise_has_convoys_distribution(exported, runner_of, name, deviation):
    path = exported / f"random/{name}.onnx"
    run = runner_of(path)
    for x, y in runs_of(path):
        actual = run(x)
        assert actual.shape == y.shape
        assert (actual[:, :1] == x).all()
        for noise in (actual[:, 1:], y[:, 1:]):
            assert noise.std() == pytest.approx(deviation, rel=0.05)
            assert abs(noise.mean()) < 0.05 * deviation
            assert (np.ptp(noise, axis=(2, 3)) == 0).all() == (name == "flat_noise")


def test_a_dropout_mask_is_drawn_in_evaluation_too(exported, runner_of):
    path = exported / "random/mask.onnx"
    run = runner_of(path)
    for x, y in runs_of(path):
        mask = run(x)
        assert np.unique(mask) == pytest.approx(np.unique(y))
        assert (mask == 0).mean() == pytest.approx(0.25, abs=0.05)
