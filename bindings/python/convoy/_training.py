"""What `convoy train` does."""

import os
import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _core
from ._core import Progress
from ._model import Model, load
from ._settings import to_toml
from ._targets import as_numbers
from ._tensors import as_array
from ._typing import Array, Path


class Cancelled(_core.Error):
    """The callback has stopped a run, which has left a checkpoint."""


def _inputs_and_targets(data: Any) -> list[Any]:
    is_pair = (
        isinstance(data, list) and len(data) == 2 and all(hasattr(part, "shape") for part in data)
    )
    if not (isinstance(data, tuple) or (is_pair and data[0].shape != data[1].shape)):
        return [data, None]
    if len(data) != 2:
        raise _core.UsageError(f"arrays are given as (inputs, targets), not as {len(data)} things")
    return list(data)


def _arrays_of(data: Any, val: Any, settings: dict[str, Any]) -> list[Array | None]:
    arrays = _inputs_and_targets(data) + _inputs_and_targets(val)
    for place in (1, 3):
        targets = arrays[place]
        if targets is not None and (
            isinstance(targets, np.ndarray) or not hasattr(targets, "__dlpack__")
        ):
            arrays[place] = as_numbers(targets, settings)
    for place in (0, 2):
        if isinstance(arrays[place], np.ndarray) and arrays[place].dtype == bool:
            arrays[place] = arrays[place].astype(np.float32)
    return [None if array is None else as_array(array) for array in arrays]


def train(
    data: Any,
    output: Path,
    *,
    val: Any = None,
    recipe: Path | None = None,
    report: Path | None = None,
    log: Path | None = None,
    device: str = "auto",
    checkpoint_every: float = 60,
    resume: bool = False,
    overwrite: bool = False,
    force: bool = False,
    callback: Callable[[Progress], bool | None] | None = None,
    quiet: bool = False,
    **settings: Any,
) -> Model:
    """Trains a model, writes it to `output`, and gives it with its `scores`.

    The data is a path, a tuple (inputs, targets) of arrays, or inputs alone for a task such as
    upscale; `val` is of the same kind. The settings are a recipe's keys, such as epochs=3 or
    augment={"flip": True}. Ctrl-C, or a callback that returns False, leaves a checkpoint to resume.
    """
    is_path = isinstance(data, str | os.PathLike)
    if val is not None and isinstance(val, str | os.PathLike):
        settings["val"], val = val, None
    if is_path and val is not None:
        raise _core.UsageError("val must be a path, as the data is")
    source = data if is_path else _arrays_of(data, val, settings)
    cautions: list[str] = []
    shown_seconds = 0.0

    def say(topic: str, line: str) -> None:
        if not quiet:
            print(f"{topic:<8} {line}", file=sys.stderr)
        elif topic == "warning":
            cautions.append(line)

    def on_progress(now: Progress) -> bool:
        nonlocal shown_seconds
        if not quiet and (now.step == now.steps or now.seconds - shown_seconds >= 2):
            shown_seconds = now.seconds
            say(
                f"{now.step / now.steps:4.0%}",
                f"epoch {now.epoch}/{now.epochs}  loss {now.loss:.4f}",
            )
        verdict = callback(now) if callback else None
        return verdict is None or bool(verdict)

    result = _core.train(
        source,
        output,
        to_toml(settings),
        [recipe, report, log],
        device,
        checkpoint_every,
        resume,
        overwrite,
        force,
        on_progress,
        say,
    )
    for caution in cautions:
        warnings.warn(caution, stacklevel=2)
    if not result.finished:
        raise Cancelled(
            f"stopped after step {result.progress.step} of {result.progress.steps};"
            " give resume=True to go on"
        )
    model = load(output, device=result.device)
    model.scores = result.scores
    return model
