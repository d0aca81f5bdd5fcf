"""The source tree and the docs keep the shape that docs/architecture.md describes."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SOURCE = ROOT / "src" / "schuss"
FOLDERS = (
    "base kernels data preprocess io optim train stream models metrics pipeline onnx sklearn "
    "report study detect kinetics"
)


def includes():
    for file in [*SOURCE.glob("*/**/*.h"), *SOURCE.glob("*/**/*.cpp")]:
        for included in re.findall(r'^#include [<"](.*)[>"]', file.read_text(), re.MULTILINE):
            yield file.relative_to(SOURCE), Path(included)


def test_a_folder_includes_only_those_before_it():
    rank = FOLDERS.split().index
    ours = [(file, Path(*to.parts[1:])) for file, to in includes() if to.parts[0] == "schuss"]
    assert [(file, to) for file, to in ours if rank(to.parts[0]) > rank(file.parts[0])] == []

    def family(path):
        return path.parts[1] if path.parts[0] == "models" and len(path.parts) > 2 else None

    crossings = [(file, to) for file, to in ours if family(to) not in (None, family(file))]
    assert [(file, to) for file, to in crossings if file.parts[0] == "models"] == []


def test_a_folder_of_kinetics_includes_only_those_before_it():
    order = ["network", "paths", "filter", "simulate", "fit"]

    def rank(parts):
        return order.index(parts[1]) if len(parts) > 2 else len(order)

    ours = [(file, to) for file, to in includes() if to.parts[:2] == ("schuss", "kinetics")]
    assert [(file, to) for file, to in ours if rank(to.parts[1:]) > rank(file.parts)] == []


def test_only_kernels_include_highway():
    assert {file.parts[0] for file, to in includes() if to.parts[0] == "hwy"} == {"kernels"}


def test_the_reference_page_is_current(schuss):
    assert schuss("reference").stdout == (ROOT / "docs" / "reference.md").read_text()


def test_the_limits_page_has_the_values_in_the_code():
    constants = re.findall(r"constexpr .* = (.*);", (SOURCE / "base" / "limits.h").read_text())
    values = [eval(re.sub(r"std::size_t|[{}']", "", constant)) for constant in constants]
    cells = re.findall(r"([^|]*)\|$", (ROOT / "docs" / "limits.md").read_text(), re.MULTILINE)
    figures = re.findall(r"(\d[\de]*)( MiB)?", " ".join(cells).replace(",", ""))
    assert [float(number) * (2**20 if unit else 1) for number, unit in figures] == values


@pytest.mark.parametrize("name", ["objective", "update_rule"])
def test_the_manual_shows_the_examples_that_are_built(name):
    example = (ROOT / "examples" / "cpp" / f"{name}.cpp").read_text()
    assert example in (ROOT / "docs" / "topics" / "cpp.md").read_text()
    assert len(example.splitlines()) < 60


@pytest.mark.parametrize(
    ("path", "mark"),
    [
        ("report/plot.cpp", "<svg"),
        ("report/html.cpp", "<!DOCTYPE"),
        ("io/array/safetensors.cpp", "data_offsets"),
    ],
)
def test_each_format_is_written_in_one_place(path, mark):
    assert [file for file in SOURCE.glob("**/*.cpp") if mark in file.read_text()] == [SOURCE / path]
