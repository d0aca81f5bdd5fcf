"""Each benchmark suite rewrites its own section of docs/benchmarks.md."""

import re
from pathlib import Path

from benchmarks.page import write_section

ROOT = Path(__file__).resolve().parent.parent
PAGE = (ROOT / "docs" / "benchmarks.md").read_text()


def test_a_section_is_replaced_and_the_rest_is_kept(tmp_path):
    page = tmp_path / "benchmarks.md"
    page.write_text(PAGE)
    write_section(page, "paper", r"| a \1 table |")
    start, end = "<!-- suite: paper -->\n", "<!-- end of suite: paper -->\n"
    before, after = PAGE.split(start)[0], PAGE.split(end)[1]
    assert page.read_text() == f"{before}{start}\n| a \\1 table |\n\n{end}{after}"


def test_a_new_section_is_added_once(tmp_path):
    page = tmp_path / "benchmarks.md"
    page.write_text(PAGE)
    write_section(page, "new", "first run")
    write_section(page, "new", "second run")
    added = "\n## new\n\n<!-- suite: new -->\n\nsecond run\n\n<!-- end of suite: new -->\n"
    assert page.read_text() == PAGE + added


def test_each_section_has_its_suite_and_its_end():
    sections = re.findall(r"<!-- suite: (.*) -->", PAGE)
    assert sections == re.findall(r"<!-- end of suite: (.*) -->", PAGE)
    suites = {file.stem for file in (ROOT / "benchmarks" / "suites").glob("*.py")}
    assert {section.split()[0] for section in sections} <= suites
