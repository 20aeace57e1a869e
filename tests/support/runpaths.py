import re

from programs import run


def runpaths_under(folder):
    """The RUNPATH entries of each program and shared library, by its path."""
    found = {}
    for path in folder.rglob("*"):
        if path.is_symlink() or not path.is_file() or path.suffix == ".o":
            continue
        with path.open("rb") as file:
            if file.read(4) != b"\x7fELF":
                continue
        section = run("readelf", "--dynamic", path, LC_ALL="C")
        lists = re.findall(r"Library r(?:un)?path: \[(.*)\]", section)
        found[path] = [entry for entries in lists for entry in entries.split(":")]
    return found


def assert_none_loads_from_the_working_folder(*folders):
    found = {path: paths for folder in folders for path, paths in runpaths_under(folder).items()}
    assert any(found.values()), "nothing here has a RUNPATH"
    for path, entries in found.items():
        assert all(entry.startswith(("/", "$ORIGIN")) for entry in entries), (path, entries)
