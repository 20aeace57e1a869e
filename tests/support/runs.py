"""Runs of `convoy train` that can be interrupted."""

import json
import signal
import subprocess
import time

from safetensors import safe_open


def step_of(checkpoint):
    try:
        with safe_open(checkpoint, "np") as file:
            return json.loads(file.metadata()["convoy.run"])["step"]
    except FileNotFoundError:
        return 0


class Run:
    def __init__(self, convoy, folder, data, *flags):
        folder.mkdir(exist_ok=True)
        self.convoy, self.model, self.checkpoint = convoy, folder / "m", folder / "m.ckpt"
        self.arguments = ("train", data, "-o", self.model, *flags)

    def start(self, *flags, every=0, **options):
        words = [self.convoy.program, *self.arguments, "--checkpoint-every", every, *flags]
        return subprocess.Popen(
            [*map(str, words)],
            stderr=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            text=True,
            **options,
        )

    def wait_for_progress(self, process, beyond=0):
        while process.poll() is None and step_of(self.checkpoint) <= beyond:
            time.sleep(0.001)

    def interrupt(self):
        """Gives what it said. A short run may finish first, and is then tried again."""
        for _ in range(20):
            with self.start() as process:
                self.wait_for_progress(process)
                process.send_signal(signal.SIGINT)
                said = process.stderr.read()
            if not self.model.exists():
                break
            self.model.unlink()
        assert process.returncode == 130, said
        return said

    def finish(self, *flags):
        return self.convoy.result(*self.arguments, *flags)
