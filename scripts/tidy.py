"""Runs clang-tidy on every C++ file of a configured build: tidy.py BUILD_FOLDER.

Most of clang-tidy's time goes on the libraries' headers, so the files of one folder that are
compiled alike are checked together, as one translation unit. nvcc's warnings cover the .cu files.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
Flags = tuple[str, ...]


def sources_of(compiled: Path) -> list[Path]:
    """Convoy's own C++ files in one that the build compiles, which may be a unit of several."""
    if compiled.suffix == ".cxx":
        return [Path(name) for name in re.findall(r'#include "(.*)"', compiled.read_text())]
    return [compiled] if compiled.suffix == ".cpp" and "nanobind" not in compiled.parts else []


def groups_of(build: Path) -> dict[tuple[Path, Flags], list[Path]]:
    groups: dict[tuple[Path, Flags], list[Path]] = defaultdict(list)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        for source in sources_of(Path(entry["file"])):
            # Each of these is a program, with a main function of its own.
            unit = source if source.parent.name in ("examples", "tools") else source.parent
            sources = groups[unit, tuple(words[1 : words.index("-o")])]
            if source not in sources:  # two plug-ins may compile one file
                sources.append(source)
    return groups


def check(unit: Path, flags: Flags, sources: list[Path]) -> str:
    """What clang-tidy objects to, or nothing."""
    lines = (f'#include "{source}"  // NOLINT(bugprone-suspicious-include)\n' for source in sources)
    unit.write_text("".join(lines))
    configuration = f"--config-file={ROOT / '.clang-tidy'}"
    command = ["clang-tidy-19", "--quiet", configuration, str(unit), "--", *flags]
    # libstdc++ 12 itself calls a deprecated function. The compiler still reports Convoy's own.
    command.append("-Wno-deprecated-declarations")
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return done.stdout + re.sub(r".* generated\.\n", "", done.stderr) if done.returncode else ""


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    (build / "tidy").mkdir(exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        checks = [
            pool.submit(check, build / "tidy" / f"{folder.name}_{number}.cpp", flags, sources)
            for number, ((folder, flags), sources) in enumerate(groups_of(build).items())
        ]
        findings = "".join(done.result() for done in checks)
    print(findings or f"clang-tidy: {len(checks)} units are clean")
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
