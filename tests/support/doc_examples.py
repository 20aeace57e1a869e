"""The examples of the manual, so that tests run the very text that people read."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def examples(page, language):
    found = re.findall(
        rf"^```{language}\n(.*?)^```$", (ROOT / "docs" / page).read_text(), re.S | re.M
    )
    assert found, f"{page} has no example in {language}"
    return found
