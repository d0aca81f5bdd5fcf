"""LIBSVM files that have been through a spreadsheet or an editor."""

import random

import pytest


def rows(count=60):
    draw = random.Random(0)
    for _ in range(count):
        indices = sorted(draw.sample(range(1, 12), draw.randint(0, 6)))
        yield [str(int(3 in indices)), *(f"{i}:{draw.random():.3f}" for i in indices)]


def written(form, title=""):
    return title + "".join(form(cells) + "\n" for cells in rows())


def learnt(schuss, text, *options):
    schuss("train", "-", "--model", "logistic", *options, "-o", "model", input=text)
    return (schuss.folder / "model").read_bytes(), schuss(
        "predict", "model", "-", input=text
    ).stdout


@pytest.mark.parametrize("title", ["", "label features\n", "60 11 2\n", "Source: a, b\r\n\r\n"])
@pytest.mark.parametrize(
    "form",
    [
        " ".join,
        ", ".join,
        lambda cells: ";".join(cells + [""] * (7 - len(cells))),
        lambda cells: f'"{" ".join(cells)}"',
        lambda cells: f"{cells[0]},{' '.join(cells[1:])}",
    ],
    ids=["spaces", "commas", "padded", "quoted", "two cells"],
)
def test_an_export_gives_the_same_model(schuss, form, title):
    assert learnt(schuss, written(form, title)) == learnt(schuss, written(" ".join))


def test_a_title_is_told_of_and_counts_as_lines(schuss):
    text = written(" ".join, "My rows\n\n")
    assert "skipped 'My rows'" in schuss("train", "-", input=text).stderr
    assert "line 123" in schuss.error("train", "-", input=text + written(" ".join) + "1 2:x\n")


def test_a_lone_number_is_a_header_unless_it_is_a_class(schuss):
    text = "".join(" ".join(cells) + "\n" for cells in rows() if len(cells) > 1)
    assert learnt(schuss, "60\n" + text) == learnt(schuss, text)
    assert schuss.json("train", "-", input="0\n" + text)["train"]["rows"] == text.count("\n") + 1


@pytest.mark.parametrize(
    "line", ["7,{},1:1 2:{} 5:1", "1:1 2:{1} 5:1,{0}", "{};1:1,5;2:{},25;5:1"], ids=str
)
def test_pairs_among_other_cells_are_refused(schuss, line):
    text = "a,b\n" + "".join(line.format(i % 2, i) + "\n" for i in range(40))
    assert "LIBSVM's pairs" in schuss.error("train", "-", input=text)


def test_a_damaged_first_row_is_no_title(schuss):
    text = written(" ".join, "1 2:0.5 x:1 7:1\n")
    assert "line 1" in schuss.error("train", "-", "--format", "libsvm", input=text)


@pytest.mark.parametrize("cells", ["8:{}0,12:30,17:45", "2:1,{}:0,3:3"], ids=["times", "scores"])
def test_a_table_of_colons_stays_a_table(schuss, cells):
    text = "y,a,b,c\n" + "".join(f"{i % 2},{cells.format(i % 2)}\n" for i in range(40))
    assert "y: the target" in schuss("train", "-", "--label", "y", input=text).stdout
