"""The README and the guides work as they are written, and print what they show."""

import contextlib
import csv
import gzip
import io
import os
import re
import shlex
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from benchmarks.texts import read_labelled

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs" / "guides").glob("*.md"))]
# These tests are a part of `make test`, so make's goals are only checked.
DRY_MAKE = f'make() {{ command make --dry-run -C {shlex.quote(str(ROOT))} "$@"; }}\n'
NUMBER = re.compile(r"-?\d+([.,]\d+)*(e[-+]?\d+)?")


def run_shell(code):
    command = ["bash", "-e", "-o", "pipefail", "-c", DRY_MAKE + code]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    if "cannot download" in done.stderr or "HF_HUB_OFFLINE" in done.stderr:
        pytest.skip("needs the Hugging Face hub")
    assert done.returncode == 0, f"{code}\n{done.stderr}"
    return done.stdout + done.stderr


def run_python(code, names):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, names)
    return printed.getvalue()


def lines_not_printed(shown, printed):
    """Spacing is free, and so are numbers, which vary with the CPU. `...` stands for any text."""

    def words(text):
        return "".join(NUMBER.sub("0", text).split())

    patterns = {line: map(re.escape, words(line).split("...")) for line in shown.splitlines()}
    whole = words(printed.replace("\n", " "))
    return [line for line, parts in patterns.items() if not re.search(".*".join(parts), whole)]


def run_page(page):
    """Runs its blocks in order, and returns the names that its Python code has defined."""
    names, printed = {}, ""
    for language, code in re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.S | re.M):
        if language == "sh":
            printed = run_shell(code)
        elif language == "python":
            printed = run_python(code, names)
        else:
            assert language in ("text", "json"), f"mark this block as code or as output:\n{code}"
            assert lines_not_printed(code, printed) == [], printed
    return names


def unpack(source, name):
    Path(name).write_bytes(gzip.decompress(source.read_bytes()))


def churn_data(shared):
    """The copy that the guide links to starts with a column of row numbers."""
    table = pd.read_csv(shared / "table-suite" / "telco_churn.csv.gz", dtype=str)
    table.insert(0, "rownames", table.index + 1)
    table.to_csv("churn.csv", index=False)


def text_data(shared):
    """Banking77 goes back to the CSV form in which its authors publish it."""
    for part in ("train", "test"):
        with open("cooking.stackexchange.txt", "ab") as file:
            file.write(gzip.decompress((shared / "text" / f"cooking-{part}.txt.gz").read_bytes()))
        unpack(shared / "text" / f"banking77-{part}.txt.gz", "lines")
        rows = [(text, label) for (label,), text in read_labelled(Path("lines"))]
        with open(f"{part}.csv", "w", newline="") as file:
            csv.writer(file).writerows([("text", "category"), *rows])


def photo_data(shared):
    """The publisher's archive has a folder for each class, and no split."""
    rename = "--transform=s,^flowers/[a-z]*/,flower_photos/,"
    subprocess.run(["tar", "-xf", shared / "photos" / "flowers.tar", rename], check=True)


def flow_data(shared):
    """One file stands for a day's hourly logs."""
    for date, day in (("2024-04-19", 1), ("2024-04-21", 3)):
        folder = Path("rita/test_data/missing_host") / date
        folder.mkdir(parents=True)
        (folder / "conn.day.log.gz").symlink_to(shared / "zeek" / f"server-day{day}.log.gz")


def readme_claims(names):
    assert names["model"].summary_["out_of_fold"]["auc"] == pytest.approx(0.85, abs=0.01)
    assert list(pd.read_csv("predictions.csv").prediction) == list(names["predictions"])


def tables_claims(names):
    calls, truth = pd.read_csv("calls.csv"), pd.read_csv("next-month.csv").churn
    assert 0.72 < (calls.prediction[truth == "Yes"] == "Yes").mean() < 0.88
    assert 0.45 < (truth[calls.prediction == "Yes"] == "Yes").mean() < 0.6
    assert calls.reason_1.mode()[0] in ("contract", "tenure")
    assert names["aucs"].mean() > 0.84
    assert names["model"].threshold < 0.4


def text_claims(names):
    test = names["test"]
    assert (names["model"].predict(list(test.text)) == test.category).mean() > 0.9


def photos_claims(_):
    assert (pd.read_csv("daisies.csv").prediction == "daisy").mean() > 0.8


def studies_claims(_):
    fixed, tuned = (pd.read_csv(f"{folder}/runs.csv") for folder in ("batches", "tuned"))
    assert fixed.test_accuracy.is_monotonic_decreasing and fixed.test_accuracy.iloc[-1] < 0.2
    single, batched = tuned.itertuples()
    assert batched.tuned_lr > 4 * single.tuned_lr and batched.test_accuracy < single.test_accuracy


def flows_claims(names):
    assert {"flood", "scan", "beacon"} <= {incident["kind"] for incident in names["incidents"]}


def counts_claims(names):
    low, high = names["fit"].intervals["R0"]
    assert 1.3 < low < high < 1.7 and names["fit"].stop_reason == "converged"


# For a page: what puts its data in place, and what checks the results that its prose claims.
DATA = {
    "README": churn_data,
    "tables": churn_data,
    "text": text_data,
    "photos": photo_data,
    "flows": flow_data,
}
CLAIMS = {
    "README": readme_claims,
    "tables": tables_claims,
    "text": text_claims,
    "photos": photos_claims,
    "studies": studies_claims,
    "flows": flows_claims,
    "counts": counts_claims,
}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_works_as_written(page, schuss, request, monkeypatch):
    monkeypatch.chdir(schuss.folder)
    monkeypatch.setenv("PATH", str(schuss.program.parent), prepend=os.pathsep)
    monkeypatch.setenv("XDG_CACHE_HOME", schuss.environment["XDG_CACHE_HOME"])
    monkeypatch.delenv("OMP_NUM_THREADS")
    if page.stem in DATA:
        DATA[page.stem](request.getfixturevalue("shared"))
    names = run_page(page)
    if page.stem in CLAIMS:
        CLAIMS[page.stem](names)


def test_output_may_differ_in_its_numbers_but_not_in_its_words():
    printed = "   rows  accuracy\ntest 1,200  90.25%\nsaved model\n"
    assert lines_not_printed("rows accuracy\ntest  400  9.1%\n...\nsaved ...", printed) == []
    assert lines_not_printed("train 400 9.1%\ntest 400", printed) == ["train 400 9.1%"]
