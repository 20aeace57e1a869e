"""convoy.torch, and DLPack with PyTorch."""

import sys

import convoy
import convoy.torch as ct
import pytest
import torch
import torch.nn.functional as F
from doc_examples import examples
from programs import run
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close


def circular_windows(x):
    return F.pad(x, (1, 1, 1, 1), "circular").unfold(2, 3, 1).unfold(3, 3, 1)


def partitioned_norm(x):
    return torch.cat([F.local_response_norm(part, 3, 0.3, 0.6, 1.5) for part in x.chunk(2, 1)], 1)


def locally_connected(x, weight, bias):
    return torch.einsum("nchwrs,hwkrsc->nkhw", circular_windows(x), weight) + bias


def encoding(x, codewords, scale):
    residuals = x.flatten(2).mT[:, :, None] - codewords
    return ((scale * residuals.square().sum(3)).softmax(2)[..., None] * residuals).sum(1)


CASES = {
    "encoding": (ct.encoding, encoding, [(2, 4, 5, 3), (6, 4), (6,)]),
    "response norm": (ct.LocalResponseNorm(5), torch.nn.LocalResponseNorm(5), [(2, 16, 5, 3)]),
    "of three axes": (
        ct.LocalResponseNorm(3, 2.0),
        torch.nn.LocalResponseNorm(3, 2.0),
        [(2, 7, 9)],
    ),
    "partitions": (ct.LocalResponseNorm(3, 0.3, 0.6, 1.5, 2), partitioned_norm, [(3, 10, 4, 5)]),
    "median": (
        ct.Median3x3(),
        lambda x: circular_windows(x).flatten(4).median(4).values,
        [(2, 8, 6, 7)],
    ),
    "maxout": (ct.Maxout(3), lambda x: x.unflatten(1, (-1, 3)).amax(1), [(2, 12, 3, 4)]),
    "local": (
        ct.locally_connected,
        locally_connected,
        [(2, 3, 4, 5), (4, 5, 6, 3, 3, 3), (6, 4, 5)],
    ),
}


def value_and_gradients(function, inputs):
    y = function(*inputs)
    dy = torch.linspace(-1, 1, y.numel(), device=y.device).reshape(y.shape).to(y.dtype)
    return y, torch.autograd.grad(y, inputs, dy)


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=str)
@pytest.mark.parametrize("name", CASES)
def test_values_gradients_and_layout_are_pytorchs(name, layout, device):
    ours, theirs, shapes = CASES[name]
    torch.manual_seed(0)
    inputs = [torch.randn(shape, device=device) for shape in shapes]
    if inputs[0].dim() == 4:
        inputs[0] = inputs[0].to(memory_format=layout)
    inputs = [x.requires_grad_() for x in inputs]
    found = value_and_gradients(ours, inputs)
    assert_close(found, value_and_gradients(theirs, inputs), atol=2e-5, rtol=1e-5)
    assert found[0].is_contiguous() == (inputs[0].is_contiguous() or found[0].dim() < 4)
    with torch.no_grad():
        assert_close(ours(*inputs), found[0])


def test_lab_has_its_values_and_its_gradients(device):
    red = torch.tensor([1.0, 0, 0], device=device).reshape(1, 3, 1, 1)
    assert_close(
        ct.rgb_to_lab(red).flatten().cpu(),
        torch.tensor([0.5324, 0.8009, 0.6720]),
        atol=1e-4,
        rtol=0,
    )
    torch.manual_seed(0)
    x = (0.1 + 0.8 * torch.rand(1, 3, 2, 3, dtype=torch.float64, device=device)).requires_grad_()
    assert torch.autograd.gradcheck(ct.rgb_to_lab, x)
    assert torch.autograd.gradcheck(ct.lab_to_rgb, ct.rgb_to_lab(x).detach().requires_grad_())


def test_only_the_weights_may_want_a_gradient(device):
    layer = ct.LocallyConnected2d(2, 3, (4, 4), 3).to(device)
    x = torch.randn(2, 2, 4, 4, device=device)
    expected = torch.autograd.grad(
        locally_connected(x, layer.weight, layer.bias).sum(), layer.weight
    )
    layer.bias.requires_grad_(False)
    assert_close(torch.autograd.grad(layer(x).sum(), layer.weight), expected)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
def test_narrow_types_are_kept(dtype, device):
    x = torch.randn(2, 16, 4, 4, device=device).to(dtype).requires_grad_()
    y, (dx,) = value_and_gradients(ct.LocalResponseNorm(3, 0.3, 0.6, 1.5, 2), [x])
    assert (y.dtype, dx.dtype) == (dtype, dtype)
    assert_close(y.float(), partitioned_norm(x.float()), atol=0.02, rtol=0.02)


@pytest.mark.parametrize("layer", [ct.LocalResponseNorm(5, 0.3), ct.Median3x3()], ids=str)
def test_both_layouts_agree_in_bfloat16_and_allow_an_operator_in_place(layer, device):
    torch.manual_seed(0)
    x = torch.randn(3, 24, 9, 40, device=device).bfloat16()
    planar, packed = (
        value_and_gradients(lambda x: layer(x).relu_(), [given.requires_grad_()])
        for given in (x, x.to(memory_format=torch.channels_last))
    )
    assert_close(planar, packed)


def test_odd_tensors_work_or_raise(device):
    unaligned = (
        torch.randn(1 + 2 * 4 * 3 * 3, device=device)[1:].view(2, 3, 3, 4).permute(0, 3, 1, 2)
    )
    assert_close(ct.median3x3(unaligned), ct.median3x3(unaligned.clone()))
    assert ct.median3x3(unaligned[:0]).shape == (0, 4, 3, 3)
    with pytest.raises(ValueError, match="odd"):
        ct.local_response_norm(unaligned, 4)
    with pytest.raises(ValueError, match="meta"):
        ct.median3x3(unaligned.to("meta"))
    x = unaligned.clone().requires_grad_()
    with pytest.raises(convoy.Error, match="create_graph"):
        torch.autograd.grad(ct.median3x3(x).sum(), x, create_graph=True)


def test_it_works_inside_torch_compile(device):
    def network(x):
        return ct.local_response_norm(x * 2, 3).sin()

    x = torch.randn(2, 8, 3, 3, device=device, requires_grad=True)
    compiled = torch.compile(network, backend="aot_eager")
    assert_close(value_and_gradients(compiled, [x]), value_and_gradients(network, [x]))


@pytest.mark.filterwarnings("ignore")
def test_a_trace_raises_and_records_nothing_wrong():
    x = torch.randn(1, 4, 3, 3)
    for trace in (
        lambda: torch.jit.trace(ct.Median3x3(), x),
        lambda: make_fx(lambda x: ct.median3x3(x))(x),
        lambda: ct.median3x3(FakeTensorMode().from_tensor(x)),
    ):
        with pytest.raises(convoy.Error, match="cannot be traced"):
            trace()


def test_the_manuals_example_runs():
    exec(examples("pytorch.md", "python")[0], {})


@pytest.mark.parametrize("imports", ["convoy, torch", "torch, convoy"])
def test_either_may_be_imported_first(imports, device):
    program = f"""import {imports}
x = torch.randn(2, 8, 40, 40, device="{device}")
w = torch.randn(8, 8, 3, 3, device="{device}", dtype=torch.float64)
ours = torch.from_dlpack(convoy.ops.conv2d(x, w.float()))
print(torch.allclose(ours.double(), torch.conv2d(x.double(), w), atol=1e-3))"""
    assert run(sys.executable, "-c", program) == "True\n"


def test_memory_is_shared_both_ways(device):
    x = torch.randn(2, 3, 4, 5, device=device, dtype=torch.bfloat16)
    back = torch.from_dlpack(convoy.tensor(x))
    assert (back.data_ptr(), back.stride(), back.dtype) == (x.data_ptr(), x.stride(), x.dtype)
    assert_close(torch.from_numpy(convoy.tensor(x.float()).numpy()), x.float().cpu())
    with pytest.raises(BufferError, match="detach"):
        convoy.ops.relu(x.requires_grad_())


class TestStreamsOnCuda:
    """Each keeps a stream busy, so that work which is not ordered after it reads stale memory."""

    @pytest.fixture(autouse=True)
    def side_stream(self, device):
        if device != "cuda":
            pytest.skip("only a GPU has streams")
        with torch.cuda.stream(torch.cuda.Stream()):
            yield

    @pytest.fixture
    def x(self):
        return torch.zeros(4, 8, 64, 64, device="cuda").to(memory_format=torch.channels_last)

    @staticmethod
    def fill_late(x, value):
        torch.cuda._sleep(100_000_000)
        return x.fill_(value)

    def test_layers_run_on_the_current_stream(self, x):
        for value in (1, 2):
            assert (ct.median3x3(self.fill_late(x, value)) == value).all()

    def test_a_borrowed_array_is_waited_for(self, x):
        for value in (1, 2):
            assert convoy.ops.amin(self.fill_late(x, value)).item() == value

    def test_a_result_is_waited_for(self, x):
        for value in (1, 2):
            borrowed = convoy.tensor(self.fill_late(x, value))
            y = borrowed + 1
            with torch.cuda.stream(torch.cuda.Stream()):
                assert (torch.from_dlpack(y) == value + 1).all()

    def test_a_results_memory_outlasts_its_reader(self):
        for stream in (torch.cuda.default_stream(), torch.cuda.Stream()):
            with torch.cuda.stream(stream):
                y = torch.from_dlpack(convoy.ops.full([1 << 20], 1, device="cuda"))
                y.min()
                torch.cuda._sleep(100_000_000)
                least = y.min()
                del y
                convoy.ops.full([1 << 20], 0, device="cuda")
                assert least.item() == 1

    def test_layers_can_be_captured_in_a_graph(self, x):
        ct.median3x3(x)
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            y = ct.median3x3(x)
        x.fill_(3)
        graph.replay()
        assert (y == 3).all()
