"""convoy.torch.SyncBatchNorm on three gloo ranks, against one process with the joined batch."""

import copy
import os

import convoy
import convoy.torch as ct
import pytest
import torch
import torch.distributed as dist
from torch import nn
from torch.testing import assert_close

# The ranks' batches, a sample's shape, the layer, and the data's mean.
CASES = [
    ([5, 1, 3], (6, 4, 5), lambda: nn.BatchNorm2d(6), 0),
    ([2, 0, 7], (16, 3, 3), lambda: nn.BatchNorm2d(16, 1e-2, 0.3), 0),
    ([4, 2, 1], (8, 5, 5), lambda: nn.BatchNorm2d(8), 1000),
    ([1, 1, 2], (3,), lambda: nn.BatchNorm1d(3, momentum=None), 0),
    (
        [3, 1, 2],
        (4, 2, 3, 2),
        lambda: nn.BatchNorm3d(4, affine=False, track_running_stats=False),
        0,
    ),
]


def compare(rank, device, batches, sample, make, mean):
    torch.manual_seed(0)
    plain = make().to(device)
    for parameter in plain.parameters():
        nn.init.normal_(parameter)
    synced = ct.convert_sync_batchnorm(nn.Sequential(copy.deepcopy(plain)))[0]
    plain.double()
    own = slice(sum(batches[:rank]), sum(batches[: rank + 1]))

    def check(found, expected):
        assert_close(found.double(), expected.double(), atol=1e-4 + 2e-6 * mean, rtol=1e-5)

    for training in (True, True, False):
        x, dy = torch.randn(2, sum(batches), *sample).to(device)
        joined = (x + mean).double().requires_grad_()
        share = joined[own].detach().float().requires_grad_()
        if not training and not plain.track_running_stats:
            break
        expected, found = plain.train(training)(joined), synced.train(training)(share)
        expected.backward(dy.double())
        found.backward(dy[own])
        check(found, expected[own])
        check(share.grad, joined.grad[own])
    for theirs, ours in zip(plain.parameters(), synced.parameters(), strict=True):
        dist.all_reduce(ours.grad)
        check(ours.grad, theirs.grad)
    assert list(synced.state_dict()) == list(plain.state_dict())
    for name, value in plain.state_dict().items():
        check(synced.state_dict()[name], value)


def compare_in_a_network(rank, device):
    torch.manual_seed(0)
    plain = nn.Sequential(nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4), nn.ReLU(inplace=True))
    plain.to(device, torch.float64)
    shared = nn.parallel.DistributedDataParallel(ct.convert_sync_batchnorm(copy.deepcopy(plain)))
    x = torch.randn(6, 2, 5, 5, dtype=torch.float64).to(device)
    plain(x).square().mean().backward()
    shared(x.chunk(3)[rank]).square().mean().backward()
    assert_close([p.grad for p in shared.parameters()], [p.grad for p in plain.parameters()])


def work(rank, device, meeting_place):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    dist.init_process_group("gloo", f"file://{meeting_place}", rank=rank, world_size=3)
    for case in CASES:
        compare(rank, device, *case)
    compare_in_a_network(rank, device)
    dist.destroy_process_group()


def test_three_ranks_match_the_joined_batch(device, tmp_path):
    torch.multiprocessing.spawn(work, (device, tmp_path / "store"), nprocs=3)


def test_alone_it_is_batch_norm_with_its_state_dict():
    plain, synced = nn.BatchNorm2d(3), ct.SyncBatchNorm(3)
    x = torch.randn(4, 3, 2, 2)
    plain(x)
    synced.load_state_dict(plain.state_dict())
    assert_close(synced(x), plain(x))
    assert_close(synced.state_dict(), plain.state_dict())


def test_a_layer_that_does_more_is_not_converted():
    class WithActivation(nn.BatchNorm2d):
        def forward(self, x):
            return super().forward(x).relu()

    with pytest.raises(convoy.UsageError, match="WithActivation does more"):
        ct.convert_sync_batchnorm(nn.Sequential(WithActivation(3)))
