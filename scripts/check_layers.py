"""Checks that each #include points down the layers of docs/architecture.md."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# From the bottom up. Each may include itself and those before it, but for the back ends.
LAYERS = [
    *["base", "graph", "ops", "plan", "kernels", "cpu", "cuda", "comm", "nn", "zoo", "data"],
    *["onnx", "settings", "model", "tasks", "report", "train"],
]
# These are reached only through the interfaces of graph/, except by the folders named here.
BACK_ENDS = {"kernels": {"cpu", "cuda"}, "cpu": set(), "cuda": {"comm"}, "comm": set()}
# The layer that defines each public header. convoy.hpp and convoy.h stand above them all.
PUBLIC = {
    "base": ["error", "export"],
    "graph": ["communicator", "device", "dtype", "tensor"],
    "ops": ["ops", "schedule"],
    "plan": ["compile"],
    "nn": ["layers", "module", "optim"],
    "model": ["model"],
    "train": ["files", "fit", "train"],
}
FRONT_END = "front end"
HEIGHTS = {layer: height for height, layer in enumerate([*LAYERS, FRONT_END])}


def layer_of(header: Path) -> str | None:
    """Of a path as an #include has it. None for a front end's own header."""
    if header.parts[0] != "convoy":
        return header.parts[0] if header.parts[0] in LAYERS else None
    name = header.with_suffix("").parts[1]
    return next((layer for layer, names in PUBLIC.items() if name in names), FRONT_END)


def faults_of(path: Path, own: str, only_public: bool) -> Iterator[str]:
    for number, line in enumerate(path.read_text().splitlines(), 1):
        match = re.match(r'#include "(.*)"', line)
        other = layer_of(Path(match[1])) if match else None
        if match is None or other is None:
            continue
        place = f"{path.relative_to(ROOT)}:{number}"
        if only_public and not match[1].startswith("convoy/"):
            yield f"{place}: only public headers may be included here, and not {match[1]}"
        elif other != own and other in BACK_ENDS and own not in BACK_ENDS[other]:
            yield f"{place}: {match[1]} is to be reached through graph/"
        elif HEIGHTS[other] > HEIGHTS[own]:
            yield f"{place}: {own} lies below {match[1]}"


def sources_in(folder: str) -> list[Path]:
    suffixes = {".h", ".hpp", ".cpp", ".cu", ".cuh"}
    return sorted(path for path in (ROOT / folder).rglob("*") if path.suffix in suffixes)


def main() -> int:
    faults: list[str] = []
    for folder in ("include", "src"):
        for path in sources_in(folder):
            own = layer_of(path.relative_to(ROOT / folder))
            faults += faults_of(path, own, folder == "include") if own else [f"{path}: in no layer"]
    for folder in ("cli", "bindings/c", "bindings/python/src", "bindings/elixir/c_src", "examples"):
        for path in sources_in(folder):
            faults += faults_of(path, FRONT_END, folder in ("bindings/elixir/c_src", "examples"))
    print("\n".join(faults) or "Every include points down the layers.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
