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


@dataclass(frozen=True)
class Detection:
    """An object that a detector has found."""

    label: str
    score: float
    box: tuple[float, float, float, float]
    """Left, top, right and bottom, in the upright picture's own pixels."""
    class_index: int
    """The label's place in the model's names."""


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
    labels: list[str] | None = None
    """The tags that reach their thresholds, likeliest first."""
    boxes: list[Detection] | None = None
    """The objects that reach their thresholds, best first."""
    anomalous: bool | None = None
    """Whether the score is above the model's threshold."""
    embedding: NDArray[np.float64] | None = None
    """From a model that was loaded with `embed`."""


def _is_path(thing: Any) -> bool:
    return isinstance(thing, str | os.PathLike)


def _is_image(thing: Any) -> bool:
    return hasattr(thing, "getbands")


def _levels_of_image(image: Any) -> NDArray[Any]:
    """As the file of a Pillow image would be read."""
    from PIL import ImageOps

    is_tiff = image.format == "TIFF"
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):
        levels = np.asarray(image)
        words = levels.astype(np.uint16)
        # Pillow's mode I holds 16-bit PGM files as well as signed TIFF files.
        is_signed = image.mode == "I" and (is_tiff or (words != levels).any())
        return levels if is_signed else words
    if image.mode not in ("L", "LA", "RGB", "RGBA", "F"):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    return np.asarray(image)


def _takes_the_models_scale(levels: NDArray[Any]) -> bool:
    """Whether only the model can say what white is, as for the same picture in a batch."""
    if levels.dtype in (np.uint8, np.uint16) or levels.size == 0 or levels.shape[2] in (2, 4):
        return False
    return levels.dtype.kind in "iu" or bool(levels.max() > 1 and not (levels % 1).any())


def _in_pixel_type(levels: NDArray[Any]) -> NDArray[Any]:
    if levels.dtype in (np.uint8, np.uint16) or levels.size == 0:
        return levels
    floats = levels.astype(np.float32, copy=False)
    is_unit = levels.dtype.kind in "fb" and floats.max() <= 1
    are_bytes = not is_unit and floats.min() >= 0 and floats.max() <= 255 and not (floats % 1).any()
    return levels.astype(np.uint8) if are_bytes else floats


def _swapped(levels: NDArray[Any]) -> NDArray[Any]:
    """Between RGB and BGR."""
    channels = levels.shape[2]
    return np.ascontiguousarray(levels[..., [2, 1, 0, 3][:channels]]) if channels > 2 else levels


class Model:
    """What `load` and `train` give. Any number of threads may use one at the same time."""

    def __init__(self, loaded: _core.Model) -> None:
        self._loaded = loaded
        self.task = loaded.task
        self.names = loaded.names
        """Of the classes, or of the numbers that a regression gives."""
        self.thresholds = loaded.thresholds
        """For each tag or class of boxes, the score from which it is given."""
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
        first axis of samples gives a list. OpenCV's pictures have the order "bgr". A model of other
        bands, or of floats in units of their own, takes arrays like its training pictures.
        """
        if order not in ("rgb", "bgr"):
            raise _core.UsageError(f"unknown order {order!r}; choose from rgb, bgr")
        is_bgr = order == "bgr"
        if is_bgr and self._takes_bands:
            raise _core.UsageError(f"the model takes {self.input_shape[0]} bands, and no bgr")
        if _is_path(inputs):
            found = self._predict_each([inputs], is_bgr)
            return found[0] if [one.input for one in found] == [os.fspath(inputs)] else found
        is_list = isinstance(inputs, list | tuple)
        if len(self.input_shape) == 1 and not (is_list and all(map(_is_path, inputs))):
            return self._predict_array(np.atleast_2d(as_numpy(inputs)))
        if is_list:
            return self._predict_each(inputs, is_bgr)
        shape = tuple(getattr(inputs, "shape", ()))
        if len(shape) == 4 and is_bgr:
            return self._predict_each(list(as_numpy(inputs)), is_bgr)
        if len(shape) == 4 or (len(shape) == 3 and self._are_grey_pictures(shape)):
            return self._predict_array(inputs)
        return self._predict_each([inputs], is_bgr)[0]

    def run(self, *arrays: Any) -> list[NDArray[Any]]:
        """Computes what the model's ONNX file does, and gives all its outputs.

        Floats [N, C, H, W] from 0 to 1 go in, and the normalization and the final softmax are
        included. A detector gives a row for each box: its sample, left, top, right, bottom, score
        and class. An ONNX file from elsewhere runs as it stands.
        """
        return [y.numpy() for y in self._loaded.run([as_array(x) for x in arrays])]

    def _predict_array(self, samples: Any) -> list[Prediction]:
        return [self._read(one) for one in self._loaded.predict_array(as_array(samples))]

    @property
    def _takes_bands(self) -> bool:
        """Whether its pictures are neither grey nor colour."""
        return len(self.input_shape) == 3 and self.input_shape[0] not in (1, 3)

    def _are_grey_pictures(self, shape: tuple[int, ...]) -> bool:
        return shape[2] > 4 and not self._takes_bands and not self._is_planar(shape)

    def _is_planar(self, shape: tuple[int, ...]) -> bool:
        if len(shape) != 3 or (shape[0],) != self.input_shape[:1]:
            return False
        return shape[2] != shape[0] if self._takes_bands else shape[0] == 3 and shape[2] > 4

    def _levels_of(self, picture: Any, is_bgr: bool) -> NDArray[Any]:
        levels = _levels_of_image(picture) if _is_image(picture) else as_numpy(picture)
        if levels.ndim not in (2, 3):
            raise _core.ShapeError(f"a picture is [H, W] or [H, W, C], not {list(levels.shape)}")
        if self._is_planar(levels.shape):
            levels = levels.transpose(1, 2, 0)
        levels = np.ascontiguousarray(np.atleast_3d(levels))
        return _swapped(levels) if is_bgr and _is_image(picture) else levels

    def _predict_each(self, inputs: Any, is_bgr: bool) -> list[Prediction]:
        given = {
            place: self._levels_of(one, is_bgr)
            for place, one in enumerate(inputs)
            if not _is_path(one)
        }
        pictures = {
            place: _in_pixel_type(levels)
            for place, levels in given.items()
            if (_is_image(inputs[place]) or not self._takes_bands)
            and not _takes_the_models_scale(levels)
        }
        answers = iter(
            self._loaded.predict_pixels(list(pictures.values()), is_bgr) if pictures else ()
        )
        found: list[Prediction] = []
        for place, one in enumerate(inputs):
            if _is_path(one):
                found += map(self._read, self._loaded.predict_file(one))
                continue
            if place in pictures:
                answer = next(answers)
            else:
                levels = _swapped(given[place]) if is_bgr else given[place]
                (answer,) = self._loaded.predict_array(as_array(levels[None]))
            found.append(self._read(answer, is_bgr and not _is_image(one)))
        return found

    def _read(self, answer: _core.Prediction, is_bgr: bool = False) -> Prediction:
        if answer.picture is not None:
            picture = _swapped(answer.picture.numpy()) if is_bgr else answer.picture.numpy()
            return Prediction(
                answer.input, picture=picture[..., 0] if picture.shape[2] == 1 else picture
            )
        values = np.array(answer.values)
        if values.size == 0:
            boxes = [
                Detection(self.names[index], score, (left, top, right, bottom), index)
                for index, score, left, top, right, bottom in answer.boxes
            ]
            return Prediction(answer.input, boxes=boxes)
        if self.task == "embed":
            return Prediction(answer.input, embedding=values)
        if self.task == "anomaly":
            label = answer.labels[0]
            return Prediction(
                answer.input, label, answer.score, values=values, anomalous=label != "good"
            )
        if answer.score is not None:
            return Prediction(answer.input, answer.labels[0], answer.score, values)
        if self.thresholds:
            return Prediction(answer.input, probabilities=values, labels=answer.labels)
        return Prediction(answer.input, values=values)


def load(
    file: Path | bytes,
    *,
    device: str = "auto",
    bfloat16: bool = False,
    tile: int = 0,
    embed: bool = False,
    **overrides: Any,
) -> Model:
    """Opens a model, an ONNX file or a ResNet's weights, by its path or from its bytes.

    The overrides say what an ONNX file does not, as the flags of `convoy predict` do: mean,
    deviation, classes, size, task, threshold and so on. With `tile`, a detector looks at a large
    picture in tiles of that side. With `embed`, it gives the features before its head.
    """
    loaded = _core.Model(file, device, bfloat16, to_toml(overrides), tile, embed)
    for warning in loaded.warnings:
        warnings.warn(warning, stacklevel=2)
    return Model(loaded)
