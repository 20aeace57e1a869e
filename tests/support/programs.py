import os
import subprocess


def run(*words, cwd=None, timeout=None, **environment):
    """A program's standard output. It must succeed. A variable of None is unset."""
    merged = {
        key: str(value) for key, value in (os.environ | environment).items() if value is not None
    }
    done = subprocess.run(
        [*map(str, words)],
        cwd=cwd,
        env=merged,
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
