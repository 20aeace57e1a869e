"""Runs that are interrupted, killed, or cannot write, and what they leave."""

import json
import os
import random
import resource
import shutil
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from idx_files import write_part
from mpi_launcher import Launcher
from picture_files import blocks, save, write_blocks, write_classes
from runs import Run, step_of
from task_data import write_task

RICH_RECIPE = """
steps = 600
batch = 16
average_decay = 0.9
deterministic = true
augment = { flip = true, shift = 1, cutout = 2 }
layers = [
  { type = "conv2d", channels = 16, kernel = 3 }, { type = "batch_norm" }, { type = "relu" },
  { type = "dropout", probability = 0.2 }, { type = "linear" }, { type = "logistic_output" },
]
"""


@pytest.fixture
def rich(convoy, data, tmp_path):
    """Makes runs that have every kind of state."""
    (tmp_path / "rich.toml").write_text(RICH_RECIPE)

    def make(name, device="cpu", source=data):
        return Run(
            convoy, tmp_path / name, source, "--recipe", tmp_path / "rich.toml", "--device", device
        )

    return make


@pytest.fixture
def stopped(rich):
    run = rich("stopped")
    run.interrupt()
    return run


def test_kills_at_random_moments_change_no_bit(rich, device, request):
    whole = rich("whole", device)
    expected = whole.finish()
    draws, kills, number = random.Random(1), 0, 0
    while kills < request.config.getoption("kills"):
        run = rich(f"killed{(number := number + 1)}", device)
        while not run.model.exists():
            with run.start("--resume") as process:
                run.wait_for_progress(process, beyond=step_of(run.checkpoint))
                time.sleep(draws.uniform(0, 0.15))
                process.kill()
            assert process.returncode in (0, -signal.SIGKILL)
            kills += process.returncode != 0
        assert run.finish("--resume")["loss"] == expected["loss"]
        assert run.model.read_bytes() == whole.model.read_bytes()
        assert not run.checkpoint.exists()


def test_streamed_fine_tuning_resumes_without_its_starting_model(convoy, model, tmp_path):
    start = shutil.copy(model, tmp_path / "start")
    (tmp_path / "r.toml").write_text("data_memory = 0\nsteps = 400\nbatch = 8")
    pictures = write_classes(tmp_path / "pictures", 40, ["a", "b", None])
    flags = ("--model", start, "--freeze", "1", "--recipe", tmp_path / "r.toml", "--device", "cpu")
    whole, broken = (Run(convoy, tmp_path / name, pictures, *flags) for name in "ab")
    whole.finish()
    assert "data streamed" in broken.interrupt()
    start.unlink()
    broken.finish("--resume")
    assert broken.model.read_bytes() == whole.model.read_bytes()


@pytest.mark.parametrize(("by", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_leaves_a_checkpoint_of_the_last_step(rich, by, status):
    run = rich("run")
    with run.start("--steps", 10**7, every=1000) as process:
        assert any(line.startswith("device") for line in process.stderr)
        process.send_signal(by)
        said = process.stderr.read()
    assert process.returncode == status
    assert f"stopped after step {step_of(run.checkpoint)} of {10**7}; give --resume" in said
    assert not run.model.exists()


def test_checkpoints_come_again_and_no_sooner_than_asked(rich):
    run, start = rich("run"), time.monotonic()
    with run.start("--steps", 10**7, every=0.5) as process:
        for _ in range(3):
            run.wait_for_progress(process, beyond=step_of(run.checkpoint))
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert time.monotonic() - start >= 3 * 0.5


def test_a_reader_of_the_progress_may_end_with_the_same_ctrl_c(rich):
    run = rich("run")
    with run.start("--steps", 10**7, every=1000) as process:
        assert any(line.startswith("device") for line in process.stderr)
        process.stderr.close()
        process.send_signal(signal.SIGINT)
    assert (process.returncode, run.checkpoint.exists()) == (130, True)


def test_an_older_model_is_not_taken_for_a_killed_runs_result(rich):
    run = rich("run")
    run.finish("--steps", 2)
    with run.start("--steps", 10**7, every=1000) as process:
        run.wait_for_progress(process)
        process.kill()
    assert step_of(run.checkpoint) == 1


def test_a_run_that_has_diverged_does_so_again_when_resumed(convoy, rich):
    arguments = (*rich("run").arguments, "--lr", "1e6", "--checkpoint-every", 0, "--quiet")
    for flags in ((), ("--resume",)):
        assert "training diverged" in convoy.refusal(*arguments, *flags)


def test_renamed_classes_are_refused_and_a_respelt_path_is_not(convoy, model, tmp_path):
    pictures = write_classes(tmp_path / "pictures", 30, ["a", "b", "c"])
    run = Run(convoy, tmp_path, pictures, "--steps", 300, "--device", "cpu")
    run.arguments += ("--weights", model)
    run.interrupt()
    (pictures / "a").rename(pictures / "0")
    assert "the names of the labels" in convoy.refusal(*run.arguments, "--resume")
    (pictures / "0").rename(pictures / "a")
    convoy.result(*run.arguments[:-1], f"{model.parent}/./{model.name}", "--resume")


def test_a_run_goes_on_without_its_weights_file(convoy, model, data, tmp_path):
    weights, renamed = Path(shutil.copy(model, tmp_path / "start")), tmp_path / "renamed"
    flags = ("--steps", 300, "--device", "cpu", "--threads", 1, "--weights")
    unbroken = Run(convoy, tmp_path / "unbroken", data, *flags, weights)
    unbroken.finish()
    run = Run(convoy, tmp_path / "broken", data, *flags, weights)
    run.interrupt()
    kept = run.checkpoint.read_bytes()
    weights.rename(renamed)
    others = run.arguments[:-2]
    message = convoy.refusal(*others, "--weights", unbroken.model, "--resume")
    assert "'weights' is" in message
    for again in ((), ("--weights", weights), ("--weights", renamed)):
        run.checkpoint.write_bytes(kept)
        convoy.text(*others, *again, "--resume")
        assert run.model.read_bytes() == unbroken.model.read_bytes()


def test_swapped_column_names_are_refused(convoy, tmp_path):
    table, rows = tmp_path / "table.csv", "".join(f"{i},{i % 7},{i / 3}\n" for i in range(40))
    table.write_text("a,b,y\n" + rows)
    run = Run(convoy, tmp_path, table, "--steps", 3000, "--device", "cpu")
    run.interrupt()
    table.write_text("b,a,y\n" + rows)
    assert "the names of the labels or columns" in convoy.refusal(*run.arguments, "--resume")


def test_pictures_that_differ_only_in_alpha_are_other_data(convoy, tmp_path):
    def write_glyphs(seed):
        for i in range(10):
            glyph = np.dstack([np.zeros((32, 32, 3), np.uint8), blocks(seed + i)[..., 0]])
            save(glyph, tmp_path / f"glyphs/{i % 2}/{i}.png")

    write_glyphs(0)
    run = Run(convoy, tmp_path, tmp_path / "glyphs", "--steps", 300, "--device", "cpu")
    run.interrupt()
    write_glyphs(10)
    assert "changed data: the training samples" in convoy.refusal(*run.arguments, "--resume")


def test_a_resumed_log_and_its_losses_are_those_of_an_unbroken_run(rich, tmp_path):
    def without_times(path):
        return [json.loads(line) | {"train_s": 0} for line in path.read_text().splitlines()]

    rich("whole").finish("--log", tmp_path / "whole.log")
    broken = rich("broken")
    with broken.start("--log", tmp_path / "broken.log") as process:
        broken.wait_for_progress(process, beyond=40)
        process.kill()
    broken.finish("--resume", "--log", tmp_path / "broken.log", "--report", tmp_path / "r.html")
    assert without_times(tmp_path / "broken.log") == without_times(tmp_path / "whole.log")


def test_a_checkpoint_is_kept_until_the_user_chooses(convoy, stopped):
    before = stopped.checkpoint.read_bytes()
    assert "give --resume to go on with it, or --overwrite" in convoy.refusal(*stopped.arguments)
    assert "not both" in convoy.refusal(*stopped.arguments, "--resume", "--overwrite", status=2)
    assert stopped.checkpoint.read_bytes() == before
    assert stopped.finish("--overwrite", "--steps", 2)["steps"] == 2
    assert not stopped.checkpoint.exists()


def test_a_checkpoint_predicts_as_a_model_does(convoy, stopped, data):
    assert convoy.result("eval", stopped.checkpoint, data)["samples"] == 101


def test_resume_starts_afresh_and_then_does_nothing(convoy, rich):
    run = rich("run")
    first = run.finish("--resume", "--steps", 5)
    written = run.model.stat().st_mtime_ns
    again = run.finish("--resume", "--steps", 5)
    assert (first["steps"], again["steps"], again["loss"]) == (5, 0, first["loss"])
    assert "'steps' is 6, and was 5" in convoy.refusal(*run.arguments, "--resume", "--steps", 6)
    assert run.model.stat().st_mtime_ns == written


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (("--lr", 0.5, "--seed", 3), "'lr' is 0.5, and was 0.002; 'seed' is 3, and was 0"),
        (("--epochs", 2), "'epochs' is 2, and was not set"),
        (("--model", "mlp"), "'model' is \"mlp\""),
    ],
)
def test_changed_settings_are_refused_by_name(convoy, stopped, flags, named):
    assert named in convoy.refusal(*stopped.arguments, "--resume", *flags)


def test_data_is_known_by_its_contents(convoy, rich, stopped, data, tmp_path):
    moved = shutil.copytree(data, tmp_path / "moved")
    elsewhere = rich("stopped", source=moved)
    for part, named in [("t10k", "validation samples"), ("train", "training samples")]:
        write_part(moved, part, 120)
        assert f"changed data: the {named}" in convoy.refusal(*elsewhere.arguments, "--resume")
    shutil.copytree(data, moved, dirs_exist_ok=True)
    # The checkpoint has the settings.
    assert (
        convoy.result("train", moved, "-o", stopped.model, "--resume", "--threads", 1)["steps"]
        == 600
    )


def stop_on_ranks(launcher, count, run, *flags):
    with launcher.start(*[(*run.arguments[1:], *flags, "--checkpoint-every", 0)] * count) as job:
        run.wait_for_progress(job)
        # One rank alone gets the signal, and all must stop at one step.
        ranks = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
        os.kill(int(ranks[-1]), signal.SIGTERM)
        said = job.communicate()[1]
    assert job.returncode == 143, said
    assert f"stopped after step {step_of(run.checkpoint)} of 600" in said


def test_ranks_resume_to_the_bits_of_an_unbroken_run(convoy, rich, device):
    run, whole, launcher = rich("run", device), rich("whole", device), Launcher(convoy.program)
    stop_on_ranks(launcher, 2, run)
    launcher.result(2, *run.arguments[1:], "--resume")
    launcher.result(2, *whole.arguments[1:])
    assert run.model.read_bytes() == whole.model.read_bytes()


def test_ranks_resume_without_the_weights_file(convoy, model, data, tmp_path):
    weights, launcher = Path(shutil.copy(model, tmp_path / "start")), Launcher(convoy.program)
    run = Run(convoy, tmp_path, data, "--steps", 600, "--weights", weights, "--device", "cpu")
    stop_on_ranks(launcher, 2, run)
    weights.unlink()
    assert launcher.result(2, *run.arguments[1:], "--resume")["steps"] == 600


def test_a_run_stopped_on_three_ranks_finishes_on_two(convoy, rich, device):
    run, launcher = rich("run", device), Launcher(convoy.program)
    stop_on_ranks(launcher, 3, run, "--precision", "f32")
    result = launcher.result(2, *run.arguments[1:], "--precision", "f32", "--resume")
    expected = rich("whole", device).finish("--precision", "f32")
    assert result["steps"] == 600
    assert result["loss"] == pytest.approx(expected["loss"], rel=0.05)
    assert not run.checkpoint.exists()


@pytest.mark.parametrize("every", [0, 1000])
def test_a_write_error_leaves_the_earlier_files_whole(stopped, model, every):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    shutil.copy(model, stopped.model)
    before = {path: path.read_bytes() for path in stopped.model.parent.iterdir()}
    with stopped.start("--resume", every=every, preexec_fn=limit_files) as process:
        said = process.stderr.read()
    assert process.returncode == 1
    assert f"cannot write {stopped.model}{'' if every else '.ckpt'}: File too large" in said
    assert {path: path.read_bytes() for path in stopped.model.parent.iterdir()} == before


def test_a_flipped_byte_is_detected(convoy, stopped, model, tmp_path):
    draws = random.Random(2)
    for path, command in [
        (stopped.checkpoint, (*stopped.arguments, "--resume")),
        (shutil.copy(model, tmp_path / "copy"), ("info", tmp_path / "copy")),
    ]:
        whole = path.read_bytes()
        header = 8 + int.from_bytes(whole[:8], "little")
        places = [
            0,
            8,
            whole.index(b"convoy.crc32"),
            whole.index(b"convoy.version"),
            len(whole) - 1,
        ]
        for place in places + draws.sample(range(header), 20) + draws.sample(range(len(whole)), 5):
            flipped = whole[place] ^ (1 << draws.randrange(8))
            path.write_bytes(whole[:place] + bytes([flipped]) + whole[place + 1 :])
            assert str(path) in convoy.refusal(*command)


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
@pytest.mark.parametrize("task", ["classify", "regress", "upscale"])
def test_a_far_too_high_rate_stops_with_an_explanation(convoy, task, optimizer, device, tmp_path):
    source, flags = write_task(task, tmp_path / "data", device)
    done = convoy.run(
        "train", source, "-o", tmp_path / "m", *flags, "--lr", "1e6", "--optimizer", optimizer
    )
    assert done.returncode == 1
    assert "try a lower learning rate" in done.stderr.splitlines()[-1]
    assert not (tmp_path / "m").exists()


def wide_run(convoy, folder, device):
    """Its step takes megabytes for each sample."""
    (folder / "wide.toml").write_text(
        'layers = [{ type = "conv2d", channels = 2048, kernel = 1 }, { type = "tanh" },'
        ' { type = "conv2d", channels = 12, kernel = 1 }, { type = "pixel_shuffle", factor = 2 }]'
    )
    flags = ("--recipe", folder / "wide.toml", "--scale", 2, "--size", 16, "--steps", 1)
    photos = write_blocks(folder / "photos")
    return Run(convoy, folder / "run", photos, *flags, "--device", device, "--threads", 2)


def test_a_step_that_cannot_fit_leaves_the_earlier_runs_files(convoy, device, tmp_path):
    run, log = wide_run(convoy, tmp_path, device), tmp_path / "log.jsonl"
    for earlier in (run.checkpoint, log):
        earlier.write_text("earlier")
    done = convoy.run(*run.arguments, "--batch", 2_000_000, "--overwrite", "--force", "--log", log)
    assert done.returncode == 1
    assert done.stderr.endswith(" would fit\n")
    assert (run.checkpoint.read_text(), log.read_text()) == ("earlier", "earlier")


@pytest.mark.unsanitized
def test_a_step_that_cannot_fit_says_which_batch_would(convoy, tmp_path):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    run = wide_run(convoy, tmp_path, "cpu")
    with run.start("--batch", 4096, preexec_fn=limit_memory) as process:
        refusal = process.stderr.read().splitlines()[-1]
    assert "a step on a batch of 4096 needs" in refusal
    fitting = int(refusal.removesuffix(" would fit").split()[-1])
    with run.start("--batch", fitting, preexec_fn=limit_memory) as process:
        assert process.wait() == 0, process.stderr.read()
    assert fitting >= 32
