"""Times PyTorch's step of `small` on single-threaded CPU ranks; prints one JSON line.

    mpirun -np 2 python3 ddp_step_time.py NEW_FILE STEPS

The ranks meet in that file. Batch norm is local, since SyncBatchNorm does not run on a CPU.
"""

import json
import os
import sys
import time

import torch
from models import WORKLOADS


def main(meeting: str, steps: int) -> None:
    rank, ranks = (int(os.environ[f"OMPI_COMM_WORLD_{name}"]) for name in ("RANK", "SIZE"))
    torch.set_num_threads(1)
    workload = WORKLOADS["small"]
    model = workload.build().to("cpu", memory_format=torch.channels_last)
    if ranks > 1:
        os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
        torch.distributed.init_process_group(
            "gloo", f"file://{meeting}", world_size=ranks, rank=rank
        )
        model = torch.nn.parallel.DistributedDataParallel(model, gradient_as_bucket_view=True)
    batch, *sample = workload.input_shape
    x = torch.randn(batch // ranks, *sample).to(memory_format=torch.channels_last)
    labels = torch.randint(10, (len(x),))
    optimizer = torch.optim.SGD(model.parameters(), 1e-3, momentum=0.9, fused=True)

    def train(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(x), labels).backward()
            optimizer.step()
        return (time.perf_counter() - start) / count * 1e3

    train(5)
    step_ms = train(steps)
    if ranks > 1:
        torch.distributed.destroy_process_group()
    if rank == 0:
        print(json.dumps({"step_ms": step_ms}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
