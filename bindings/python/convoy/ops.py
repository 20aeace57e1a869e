"""The operators. Each takes anything with DLPack, without a copy, and gives Tensors."""

from ._core.ops import *  # noqa: F403
