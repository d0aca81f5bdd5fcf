"""Writes one suite's section of the page of benchmarks, and leaves the rest of the page alone."""

import re
from pathlib import Path


def write_section(page: Path, name: str, body: str) -> None:
    """Replaces what lies between the section's two markers. A new section goes at the end."""
    start, end = f"<!-- suite: {name} -->", f"<!-- end of suite: {name} -->"
    section = f"{start}\n\n{body.strip()}\n\n{end}"
    text = page.read_text()
    if old := re.search(f"{re.escape(start)}.*?{re.escape(end)}", text, re.DOTALL):
        text = text[: old.start()] + section + text[old.end() :]
    else:
        text += f"\n## {name}\n\n{section}\n"
    draft = page.with_suffix(".tmp")
    draft.write_text(text)
    draft.replace(page)
