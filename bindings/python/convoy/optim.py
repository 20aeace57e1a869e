"""Rules such as Adam, and the Optimizer that applies one."""

from ._core.optim import *  # noqa: F403
