"""Trained models."""

import os
import warnings
from dataclasses import dataclass
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._settings import to_toml
from ._tensors import as_array, as_numpy
from ._typing import Path


@dataclass(frozen=True, eq=False)
class Prediction:
    """The answer for one picture or row. What the task does not give is None."""

    input: str
    label: str | None = None
    score: float | None = None
    probabilities: NDArray[np.float64] | None = None
    """In the order of the model's names."""
    values: NDArray[np.float64] | None = None
    """Of a regression."""
    picture: NDArray[Any] | None = None
    """[H, W] or [H, W, C], in the input's order of channels. A mask holds places in the names."""


def _levels_of(picture: Any) -> NDArray[Any]:
    if getattr(picture, "mode", "L") not in ("L", "LA", "RGB", "RGBA", "I;16", "F") and hasattr(
        picture, "getbands"
    ):
        picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    levels = as_numpy(picture)
    if levels.ndim not in (2, 3):
        raise _core.ShapeError(f"a picture is [H, W] or [H, W, C], not {list(levels.shape)}")
    if levels.dtype.kind == "f":
        levels = levels.astype(np.float32, copy=False)
    return np.ascontiguousarray(np.atleast_3d(levels))


class Model:
    """What `load` and `train` give. Any number of threads may use one at the same time."""

    def __init__(self, loaded: _core.Model) -> None:
        self._loaded = loaded
        self.task = loaded.task
        self.names = loaded.names
        """Of the classes, or of the numbers that a regression gives."""
        self.input_shape = tuple(loaded.input_shape)
        """Of one sample: (C, H, W), or (columns,)."""
        self.scores: dict[str, float] = {}
        """Of a model from `train`, on held-out data."""

    def __repr__(self) -> str:
        return f"<convoy.Model to {self.task} {list(self.input_shape)}>"

    @overload
    def predict(
        self, inputs: list[Any] | tuple[Any, ...], *, order: Literal["rgb", "bgr"] = "rgb"
    ) -> list[Prediction]: ...
    @overload
    def predict(self, inputs: Any, *, order: Literal["rgb", "bgr"] = "rgb") -> Any: ...
    def predict(self, inputs: Any, *, order: Literal["rgb", "bgr"] = "rgb") -> Any:
        """Answers as `convoy predict` does, for pictures of any size.

        One picture gives a Prediction: a file, a Pillow image, or an array [H, W] or [H, W, C] of
        uint8, uint16, or floats from 0 to 1. A list of those, a folder, a table, or an array with a
        first axis of samples gives a list. OpenCV's pictures have the order "bgr".
        """
        if order not in ("rgb", "bgr"):
            raise _core.UsageError(f"unknown order {order!r}; choose from rgb, bgr")
        if isinstance(inputs, str | os.PathLike):
            found = self._predict_each([inputs], order)
            return found[0] if [one.input for one in found] == [os.fspath(inputs)] else found
        is_list = isinstance(inputs, list | tuple)
        if len(self.input_shape) == 1 and not (
            is_list and isinstance(inputs[0], str | os.PathLike)
        ):
            return self._predict_array(np.atleast_2d(as_numpy(inputs)))
        if is_list:
            return self._predict_each(inputs, order)
        shape = tuple(getattr(inputs, "shape", ()))
        if len(shape) == 3 and shape[0] == 3 and shape[2] > 4 and self.input_shape[:1] == (3,):
            inputs = as_numpy(inputs).transpose(1, 2, 0)
        elif len(shape) == 4 and order == "bgr":
            return self._predict_each(list(as_numpy(inputs)), order)
        elif len(shape) == 4 or (len(shape) == 3 and shape[2] > 4):
            return self._predict_array(inputs)
        return self._predict_each([inputs], order)[0]

    def run(self, *arrays: Any) -> list[NDArray[Any]]:
        """Computes what the model's ONNX file does, and gives all its outputs.

        Floats [N, C, H, W] from 0 to 1 go in, and the normalization and the final softmax are
        included. An ONNX file from elsewhere runs as it stands.
        """
        return [y.numpy() for y in self._loaded.run([as_array(x) for x in arrays])]

    def _predict_array(self, samples: Any) -> list[Prediction]:
        return [self._read(one) for one in self._loaded.predict_array(as_array(samples))]

    def _predict_each(self, inputs: Any, order: str) -> list[Prediction]:
        is_bgr = order == "bgr"
        pictures = [_levels_of(one) for one in inputs if not isinstance(one, str | os.PathLike)]
        answers = iter(self._loaded.predict_pixels(pictures, is_bgr))
        found: list[Prediction] = []
        for one in inputs:
            if isinstance(one, str | os.PathLike):
                found += map(self._read, self._loaded.predict_file(one))
            else:
                found.append(self._read(next(answers), is_bgr))
        return found

    def _read(self, answer: _core.Prediction, is_bgr: bool = False) -> Prediction:
        if answer.picture is not None:
            picture = answer.picture.numpy()
            channels = picture.shape[2]
            if is_bgr and channels >= 3:
                picture = np.ascontiguousarray(picture[..., [2, 1, 0, 3][:channels]])
            return Prediction(answer.input, picture=picture[..., 0] if channels == 1 else picture)
        values = np.array(answer.values)
        if self.task != "classify":
            return Prediction(answer.input, values=values)
        best = int(values.argmax())
        return Prediction(answer.input, self.names[best], float(values[best]), values)


def load(
    file: Path | bytes, *, device: str = "auto", bfloat16: bool = False, **overrides: Any
) -> Model:
    """Opens a model, an ONNX file or a ResNet's weights, by its path or from its bytes.

    The overrides say what an ONNX file does not, as the flags of `convoy predict` do: mean,
    deviation, classes, size, task and so on.
    """
    loaded = _core.Model(file, device, bfloat16, to_toml(overrides))
    for warning in loaded.warnings:
        warnings.warn(warning, stacklevel=2)
    return Model(loaded)
