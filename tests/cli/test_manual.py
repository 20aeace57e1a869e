"""The manual's commands and flags are the program's."""

import re

from doc_examples import ROOT

PAGES = {path: path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
COMMANDS = ["train", "eval", "predict", "sample", "info", "export", "bench"]


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text))


def test_every_command_in_the_manual_has_its_flags(convoy):
    known = {name: flags_in(convoy.text(name, "--help")) for name in COMMANDS}
    shown = [
        (path.name, name, flag)
        for path, page in PAGES.items()
        for name, words in re.findall(rf"convoy ({'|'.join(COMMANDS)}) ([^`#\n]*)", page)
        for flag in flags_in(words)
    ]
    assert len(shown) > 30
    assert [(page, name, flag) for page, name, flag in shown if flag not in known[name]] == []


def test_every_flag_is_in_the_manual_or_is_a_setting_there(convoy):
    manual = "\n".join(PAGES.values())
    for name in COMMANDS:
        for flag in flags_in(convoy.text(name, "--help")) - flags_in(manual) - {"--output"}:
            assert f"`{flag[2:].replace('-', '_')}`" in manual, flag
