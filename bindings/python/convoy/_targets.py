"""Targets that are text or lists, as the arrays of numbers that the library takes."""

import warnings
from typing import Any
from unicodedata import normalize

import numpy as np

from . import _core


def as_numbers(targets: Any, settings: dict[str, Any]) -> Any:
    """The names of the classes, and the task that they suggest, go into the settings."""
    if _are_lists_of_tags(targets, settings):
        return _multi_hot([[str(tag) for tag in tags] for tags in targets], settings)
    targets = np.asarray(targets)
    if targets.dtype == object:
        if any(target is None or target != target for target in targets.flat):
            raise _core.Error("some of the targets are missing")
        targets = np.array(targets.tolist())
    if targets.dtype.kind not in "SU":
        return targets
    labels = targets.astype(str).ravel().tolist()
    if settings.get("task") == "tag":
        (names, sets), cautions = _core.tags_in_cells(labels, settings.get("classes") or [])
        for caution in cautions:
            warnings.warn(caution, stacklevel=4)
        return _multi_hot([[names[tag] for tag in tags] for tags in sets], settings)
    return np.array(_places(labels, settings, "classify")).reshape(targets.shape)


def _are_lists_of_tags(targets: Any, settings: dict[str, Any]) -> bool:
    """Equally long lists of numbers are an array, and lists of one name are a column of labels."""
    is_numeric = isinstance(targets, np.ndarray) and targets.dtype.kind not in "OU"
    if is_numeric or not np.iterable(targets):
        return False
    if not all(isinstance(row, list | tuple | set | frozenset | np.ndarray) for row in targets):
        return False
    lengths = {len(row) for row in targets}
    if all(isinstance(tag, str) for row in targets for tag in row):
        return lengths != {1} or settings.get("task") == "tag"
    is_array = len(lengths) == 1 and not any(isinstance(row, set | frozenset) for row in targets)
    is_whole = (isinstance(tag, int | np.integer) for row in targets for tag in row)
    return not is_array and all(is_whole)


def _multi_hot(rows: list[list[str]], settings: dict[str, Any]) -> Any:
    places = _places([tag for tags in rows for tag in tags], settings, "tag")
    flags = np.zeros((len(rows), len(settings["classes"])), np.uint8)
    flags[np.repeat(np.arange(len(rows)), [len(tags) for tags in rows]), places] = 1
    return flags


def _places(labels: list[str], settings: dict[str, Any], task: str) -> list[int]:
    labels = [normalize("NFC", label) for label in labels]
    if settings.get("classes") is None:
        are_numbers = task == "tag" and all(map(str.isdecimal, labels))
        settings["classes"] = sorted(set(labels), key=int if are_numbers else str)
    if settings.get("task") is None:
        settings["task"] = task
    places = {normalize("NFC", name): place for place, name in enumerate(settings["classes"])}
    if task == "tag":
        places = {str(place): place for place in places.values()} | places
    if unknown := set(labels) - places.keys():
        raise _core.Error(
            f"the label {min(unknown)!r} is not one of the classes {settings['classes']}"
        )
    return [places[label] for label in labels]
