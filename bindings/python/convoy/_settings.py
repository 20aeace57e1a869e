"""Keyword arguments as the TOML that the library reads."""

import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np


def _string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _pairs(table: Mapping[str, Any]) -> list[str]:
    return [
        f"{_string(key)} = {_value(value)}" for key, value in table.items() if value is not None
    ]


def _value(value: Any) -> str:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return repr(value)
    if isinstance(value, str | os.PathLike):
        return _string(os.fsdecode(value))
    if isinstance(value, Mapping):
        return "{" + ", ".join(_pairs(value)) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_value, value)) + "]"
    raise TypeError(f"a setting cannot be {value!r}")


def to_toml(settings: Mapping[str, Any]) -> str:
    """A setting of None is left out."""
    return "\n".join(_pairs(settings))
