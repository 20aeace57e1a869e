"""`convoy train` under mpirun."""

import json
import os
import re
import shutil
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from mpi_launcher import Launcher
from picture_files import blocks, save, write_blocks, write_classes
from PIL import Image
from safetensors.numpy import load_file

THREE_PLAIN_STEPS = """
steps = 3
optimizer = "sgd"
lr = 0.01
nesterov = false
warmup = 0
decay = "none"
precision = "f32"
deterministic = true
augment = { flip = true, shift = 2, crop = 0.7, colour = 0.2, cutout = 3 }
"""
SMALL_WITH_DROPOUT = """
batch = 7
layers = [
  { type = "conv2d", channels = 32, kernel = 3, padding = 1, bias = false },
  { type = "batch_norm" }, { type = "relu" }, { type = "max_pool2d", kernel = 2 },
  { type = "conv2d", channels = 64, kernel = 3, padding = 1, bias = false },
  { type = "batch_norm" }, { type = "relu" }, { type = "max_pool2d", kernel = 2 },
  { type = "linear", outputs = 128 }, { type = "relu" }, { type = "dropout", probability = 0.3 },
  { type = "linear" },
]
"""
UNET = 'model = "unet"\nbatch = 7\nsize = 16\n'


@pytest.fixture(scope="module")
def mpirun(convoy):
    return Launcher(convoy.program)


@pytest.fixture(scope="module")
def sets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sets")
    write_classes(folder / "classes/train", 30)
    write_classes(folder / "classes/val", 13)
    for part, count, seed in (("train", 9, 0), ("val", 5, 9)):
        write_blocks(folder / "masks" / part / "images", count, seed=seed)
        write_blocks(folder / "masks" / part / "masks", count, lambda p: p[..., 0] // 90, seed)
        write_blocks(folder / "photos" / part, count, seed=seed)
    rows = (f"{i % 7},{i * 3 % 5},{i % 7 + i * 0.01}\n" for i in range(53))
    (folder / "table.csv").write_text("a,b,y\n" + "".join(rows))
    return folder


class Comparison:
    """A run on one process, to hold runs on several against."""

    def __init__(self, convoy, mpirun, folder, data, recipe, device="cpu"):
        self.mpirun, self.folder = mpirun, folder
        (folder / "recipe.toml").write_text(recipe)
        self.flags = (data, "--recipe", folder / "recipe.toml", "--device", device)
        convoy.text("train", *self.flags, "-o", folder / "start", "--lr", 1e-12)
        self.result = convoy.result("train", *self.flags, *self.outputs("alone"))

    def outputs(self, name):
        return "-o", self.folder / name, "--log", self.folder / f"{name}.log"

    def values(self, name, statistics):
        tensors = sorted(load_file(self.folder / name).items())
        chosen = [tensor.ravel() for key, tensor in tensors if ("running" in key) == statistics]
        return np.concatenate([*chosen, [1e-12]])

    def losses(self, name):
        lines = (self.folder / f"{name}.log").read_text().splitlines()
        return np.array([json.loads(line)["train_loss"] for line in lines])

    def matches(self, ranks, *flags, change=0.02):
        def distance(a, b):
            return np.linalg.norm(a - b) / np.linalg.norm(b)

        self.shared = self.mpirun.result(ranks, *self.flags, *self.outputs("shared"), *flags)
        start = self.values("start", False)
        changes = [self.values(name, False) - start for name in ("shared", "alone")]
        return (
            np.abs(self.losses("shared") - self.losses("alone")).max() <= 1e-3
            and distance(self.values("shared", True), self.values("alone", True)) <= 3e-4
            and distance(*changes) <= change
        )


@pytest.mark.parametrize(
    ("data", "network", "change"),
    [("classes", SMALL_WITH_DROPOUT, 0.02), ("masks", UNET, 0.1)],
    ids=["small", "unet"],
)
def test_ranks_match_one_process_unless_batch_norm_is_local(
    convoy, mpirun, sets, data, network, change, device, tmp_path
):
    run = Comparison(convoy, mpirun, tmp_path, sets / data, THREE_PLAIN_STEPS + network, device)
    for ranks in (2, 3, 4) if device == "cpu" else (2,):
        assert run.matches(ranks, change=change)
        scored = convoy.result("eval", tmp_path / "shared", sets / data, "--device", device)
        assert run.shared["samples"] == scored["samples"] == {"classes": 13, "masks": 5}[data]
        assert run.shared["loss"] == pytest.approx(scored["loss"], rel=1e-5)
        counts = [[each["count"] for each in result["classes"]] for result in (run.shared, scored)]
        assert counts[0] == counts[1]
    assert not run.matches(2, "--local-batch-norm", change=change)


@pytest.mark.parametrize(
    ("data", "recipe", "score"),
    [
        ("photos", "noise = [5, 50]\nsize = 8\nbatch = 6\npatches_per_read = 2", "psnr"),
        ("photos", "scale = 2\nsize = 8\nbatch = 4\npatches_per_read = 2\ndata_memory = 0", "psnr"),
        ("classes", SMALL_WITH_DROPOUT + "data_memory = 0\naverage_decay = 0.5", "accuracy"),
        ("table.csv", "batch = 2", "rmse"),
    ],
    ids=["noise", "streamed patches and an empty rank", "streamed", "table"],
)
def test_every_feed_and_scorer_is_shared(convoy, mpirun, sets, data, recipe, score, tmp_path):
    steps = THREE_PLAIN_STEPS.split("augment")[0] if data == "table.csv" else THREE_PLAIN_STEPS
    run = Comparison(convoy, mpirun, tmp_path, sets / data, steps + recipe)
    assert run.matches(3)
    for key in ("samples", "loss", score):
        assert run.shared[key] == pytest.approx(run.result[key], rel=1e-3)


def test_ranks_mix_drop_and_orthogonalize_as_one_process_does(convoy, mpirun, sets, tmp_path):
    recipe = """
    steps = 3
    model = "resnet18"
    size = 64
    batch = 8
    optimizer = "muon"
    lr = 1e-4
    stochastic_depth = 0.5
    init.whiten = true
    augment = { mixup = 1, lighting = 0.5, zoom = [0.8, 1.5], rotate = 30 }
    """
    run = Comparison(convoy, mpirun, tmp_path, sets / "classes", recipe)
    assert run.matches(2, change=0.1)


def test_rank_0_alone_prints_and_writes(mpirun, sets, tmp_path):
    shutil.copytree(sets / "classes", tmp_path / "data")
    (tmp_path / "data/train/top/99.png").write_text("not a picture")
    flags = (tmp_path / "data", "--steps", 4, "--lr", 1e-9, "--skip-bad", "--device", "cpu")
    status, printed, said = mpirun.run(
        *[(*flags, "-o", tmp_path / f"{r}.m", "--report", tmp_path / f"{r}.html") for r in range(2)]
    )
    assert (status, len(printed.splitlines())) == (0, 1), said
    assert (said.count("99.png"), said.count("batch norm is synchronized")) == (1, 1)
    assert {path.name for path in tmp_path.iterdir()} == {"data", "0.m", "0.html", "0.log.jsonl"}
    assert "data:image/png" in (tmp_path / "0.html").read_text()


def test_a_rank_with_other_settings_or_data_ends_the_job(mpirun, sets, data, tmp_path):
    def refusal(first, second):
        rest = ("-o", tmp_path / "m", "--steps", 2, "--device", "cpu")
        return mpirun.refusal((*first, *rest), (*second, *rest))

    classes = sets / "classes"
    message = refusal((classes, "--lr", 0.1), (classes, "--lr", 0.2))
    assert "different settings: rank 0 has 'lr = 0.1', and rank 1 has 'lr = 0.2'" in message
    assert "different data" in refusal((classes,), (data,))
    assert "different data" in refusal((classes,), (classes / "train",))
    assert "rank 1: " in refusal((classes,), (tmp_path / "missing",))

    # Files of the same names and sizes, one of which rank 1 would never decode.
    for copy in ("a", "b"):
        for i in range(8):
            save(
                Image.fromarray(blocks(9 if (copy, i) == ("b", 0) else i)),
                tmp_path / copy / f"{i}.bmp",
            )
    assert "different data" in refusal(
        (tmp_path / "a", "--scale", 2), (tmp_path / "b", "--scale", 2)
    )
    assert not (tmp_path / "m").exists()


def test_killing_a_rank_ends_the_job(mpirun, data, tmp_path):
    flags = (data, "-o", tmp_path / "m", "--steps", 10**8, "--device", "cpu")
    with mpirun.start(*[(*flags, "--log", tmp_path / "log")] * 2) as job:
        try:
            while not (tmp_path / "log").exists() or not (tmp_path / "log").read_text():
                assert job.poll() is None
                time.sleep(0.1)
            ranks = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
            os.kill(int(ranks[-1]), signal.SIGKILL)
            job.communicate(timeout=30)
        finally:
            job.terminate()
    assert job.returncode != 0
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize("victim", [0, 2])
def test_ranks_end_when_one_dies_unseen_by_the_launcher(convoy, data, victim, device, tmp_path):
    # The launcher sees only this script, which outlives its rank.
    script = tmp_path / "rank"
    script.write_text(f"""#!/bin/sh
        "{convoy.program}" "$@" 2>"{tmp_path}/$NCCL_HOSTID.said" &
        echo $! >"{tmp_path}/$NCCL_HOSTID.pid"
        wait $!
        echo $? >"{tmp_path}/$NCCL_HOSTID.status"
        exec sleep 100
    """)
    script.chmod(0o755)

    def wait_for(name):
        deadline = time.monotonic() + 60
        while not (tmp_path / name).exists() or not (tmp_path / name).read_text():
            assert job.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.1)
        return (tmp_path / name).read_text()

    flags = (data, "-o", tmp_path / "m", "--steps", 10**8, "--device", device)
    with Launcher(script).start(*[(*flags, "--log", tmp_path / "log")] * 3) as job:
        try:
            wait_for("log")
            os.kill(int(wait_for(f"{victim}.pid")), signal.SIGKILL)
            for rank in {0, 1, 2} - {victim}:
                assert wait_for(f"{rank}.status") == "1\n"
                said = wait_for(f"{rank}.said")
                assert re.search(rf"convoy: rank {rank}: (rank . has died|NCCL has lost)", said)
        finally:
            job.terminate()
    assert not (tmp_path / "m").exists()


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="there is no core to leave idle")
def test_a_rank_bound_to_one_core_says_so(mpirun, data, tmp_path):
    flags = (data, "-o", tmp_path / "m", "--steps", 2, "--device", "cpu")
    assert "bound to one core" in mpirun.run(flags, options=("--bind-to", "hwthread"))[2]
    said = mpirun.run(flags, flags, options=("--bind-to", "none"))[2]
    assert "bound to one core" not in said
    assert f"({max(len(os.sched_getaffinity(0)) // 2, 1)} thread" in said


def test_ranks_that_mpi_cannot_see_are_refused(convoy, data, tmp_path):
    done = convoy.run("train", data, "-o", tmp_path / "m", PMI_SIZE="2")
    assert done.returncode == 1
    assert "2 ranks were started, but MPI sees only this one" in done.stderr


def test_idle_ranks_are_pointed_out(mpirun, data, tmp_path):
    flags = (data, "-o", tmp_path / "m", "--steps", 2, "--batch", 2, "--device", "cpu")
    assert "a batch of 2 leaves 1 rank without samples" in mpirun.run(*[flags] * 3)[2]
    assert "--local-batch-norm cannot" in mpirun.refusal(*[(*flags, "--local-batch-norm")] * 3)
