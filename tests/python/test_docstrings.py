"""The API reference has every public name, and its docstrings are complete and true."""

import doctest
import inspect
import re
from pathlib import Path

import pytest

import schuss

PAGE = (Path(__file__).resolve().parents[2] / "docs" / "python-api.md").read_text()
PUBLIC = {name: getattr(schuss, name) for name in schuss.__all__}


def having(heading):
    return [name for name, thing in PUBLIC.items() if f"{heading}\n" in (thing.__doc__ or "")]


def test_the_page_has_every_public_name():
    assert set(PUBLIC) - set(re.findall(r"schuss\.(\w+)", PAGE)) == set()


@pytest.mark.parametrize("name", having("Parameters"))
def test_a_list_of_parameters_is_complete(name):
    text = inspect.getdoc(PUBLIC[name])
    section = re.search(r"Parameters\n-+\n(.*?)(\n\n|\Z)", text, re.DOTALL)[1]
    listed = re.findall(r"\w+", " ".join(re.findall(r"^[\w*][\w*, ]*", section, re.MULTILINE)))
    assert sorted(listed) == sorted(inspect.signature(PUBLIC[name]).parameters)


@pytest.mark.filterwarnings("ignore::schuss.Notice")
@pytest.mark.parametrize("name", having("Examples"))
def test_the_examples_give_what_they_show(name):
    runner = doctest.DocTestRunner()
    for test in doctest.DocTestFinder().find(PUBLIC[name]):
        runner.run(test)
    assert runner.failures == 0 and runner.tries > 0
