"""Tables and LIBSVM files, through the command line."""

import csv
import gzip
import random
import subprocess
import sys
import unicodedata
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from schuss import load


def write_table(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def orders(count, seed):
    """The answer needs a threshold in a heavy tail, a category and a word."""
    draw = random.Random(seed)
    yield ["order_id", "amount", "city", "note", "late"]
    for row in range(count):
        amount, city = draw.lognormvariate(5, 3), draw.choice(["Oslo", "Rome, IT", "007"])
        words = draw.choices(["box", "red", "call", "door", "urgent", "gift", "back", "side"], k=5)
        late = (amount > 200) + (city == "007") + ("urgent" in words) >= 2
        yield [f"{row:05}", amount, city, " ".join(words), "yes" if late else "no"]


def test_a_raw_table_trains_and_predicts_with_its_ids(schuss, tmp_path):
    model = tmp_path / "model"
    schuss("train", write_table(tmp_path / "train.csv", orders(3000, 1)), "-o", model)
    assert "order_id: left out" in schuss("info", model).stdout

    later = list(orders(300, 2))
    reordered = write_table(tmp_path / "later.csv", [row[-2::-1] for row in later])
    lines = list(
        csv.reader(schuss("predict", model, reordered, "--id", "order_id").stdout.splitlines())
    )
    assert lines[0][0] == "prediction"
    assert [line[1] for line in lines] == [row[0] for row in later]
    assert sum(line[0] == row[-1] for line, row in zip(lines, later, strict=True)) >= 285


def test_pipes_gzip_pieces_and_threads_give_the_same_model(schuss, tmp_path):
    rows = list(orders(8000, 3))
    whole = write_table(tmp_path / "whole.csv", rows)
    first = write_table(tmp_path / "first.csv", rows[:5000])
    second = write_table(tmp_path / "second.csv", [row[::-1] for row in rows[:1] + rows[5000:]])
    packed = gzip.compress(whole.read_bytes(), 1)
    models = set()
    for data in ([whole, "--threads", 1], [first, second], ["-", "--threads", 3]):
        schuss("train", *data, "--epochs", 1, "-o", tmp_path / "model", input=packed, text=False)
        models.add((tmp_path / "model").read_bytes())
    assert len(models) == 1


@pytest.mark.parametrize("scale", ["auto", "none"])
def test_sparse_and_dense_copies_train_alike(schuss, scale):
    draw = random.Random(4)
    rows = [[draw.choice([0, 0, 0, 0, 0, 0.5, 1, 3]) for _ in range(8)] for _ in range(500)]
    labels = [int(row[0] - row[1] + draw.gauss(0, 1) > 0) for row in rows]
    dense = "".join(f"{','.join(map(str, row))},{y}\n" for row, y in zip(rows, labels, strict=True))
    sparse = "".join(
        f"{y} {' '.join(f'{i + 1}:{x}' for i, x in enumerate(row) if x)}\n"
        for row, y in zip(rows, labels, strict=True)
    )
    options = ["--model", "logistic", "--optimizer", "sgd", "--lr", 0.01, "--epochs", 3]
    a, b = (
        schuss.json("train", "-", *options, "--scale", scale, input=text)
        for text in (dense, sparse)
    )
    assert a["train"]["loss"] == pytest.approx(b["train"]["loss"], rel=1e-4)


def test_clustering_uses_the_last_column_too(schuss):
    points = "x,y\n" + "".join(f"0.5,{y}\n" for y in [0, 1, 10, 11] * 5)
    options = ["--model", "kmeans", "--clusters", 2, "--scale", "none"]
    inertia = schuss.json("train", "-", *options, input=points)["train"]["inertia"]
    assert inertia == pytest.approx(0.25, rel=0.2)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b,y\n1,2,0\n3,1\n4,5,1\n", [], "line 3: the row that starts '3' has 2 cells"),
        ('a,b,y\n1,x,0\n3,"z,1\n4,x,1\n', [], "line 3: unclosed quote"),
        ("1 1:1\n0 1099511627776:1\n", [], "line 2: the index '1099511627776' is above the limit"),
        ("", [], "is empty"),
        ("a,y\n1,on\n5,on\n", [], "one class only"),
        ("a,y\n1,0\n5,1\n", ["--label", "income"], "no column 'income'"),
    ],
)
def test_bad_input_is_named_and_saves_nothing(schuss, tmp_path, text, options, message):
    (tmp_path / "data").write_text(text)
    errors = schuss.error("train", tmp_path / "data", *options, "-o", tmp_path / "model")
    assert message in errors
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize("rows_before", [0, 100_000])
def test_a_row_past_the_limit_is_refused_in_little_memory(schuss, tmp_path, rows_before):
    with open(tmp_path / "long.csv", "w") as file:
        file.write("a,b\n" + rows_before * "1,2\n")
        file.writelines(33 * ["1," * 2**20])
    # A child's peak counts from its parent's size, so a small program stands between them.
    measure = "import os, sys; print(os.wait4(os.spawnv(1, sys.argv[1], sys.argv[1:]), 0)[2][2])"
    command = [sys.executable, "-c", measure, schuss.program, "train", tmp_path / "long.csv"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert f"line {rows_before + 2}: the row is longer than the limit" in done.stderr
    assert int(done.stdout) < 3 * 66 * 1024


def test_adult_needs_no_options(schuss, shared):
    tables = shared / "tables"
    result = schuss.json("train", tables / "adult.data.gz", "--test", tables / "adult.test.gz")
    assert result["test"]["rows"] == 16281
    assert result["test"]["accuracy"] >= 0.86


def scores(schuss, table, **options):
    done = schuss("predict", "model", "-", "--probabilities", input=table, **options)
    assert not done.stderr
    return done.stdout


def test_text_that_looks_alike_is_the_same(schuss):
    draw = random.Random(5)
    towns, words = ["Zürich", "Москва", "Tokyo 23"], ["schön", "хорошо", "плохо", "café", "ok"]
    text = "Städte,Größe,Notiz,Maß\n" + "".join(
        f"{draw.choice(towns)},{draw.randrange(99)},{' '.join(draw.choices(words, k=5))},"
        f"{draw.choice(['spät', 'früh'])}\n"
        for _ in range(200)
    )
    schuss("train", "-", "--epochs", 1, "-o", "model", input=text)
    wide = {c: c + 0xFEE0 for c in range(ord("0"), ord("z") + 1)}
    for other in (unicodedata.normalize("NFD", text), text.upper(), text.translate(wide)):
        assert scores(schuss, other) == scores(schuss, text)
        mixed = schuss("train", "-", "--epochs", 1, input=text + other.split("\n", 1)[1]).stdout
        assert "3 categories" in mixed and "2 classes" in mixed
    for encoding in ("utf-16-le", "utf-16-be"):
        marked = f"\ufeff{text}".encode(encoding)
        assert scores(schuss, marked, text=False).decode() == scores(schuss, text)


def serial(time):
    return round((time - datetime(1899, 12, 30, tzinfo=UTC)) / timedelta(days=1), 8)


def test_a_date_is_the_same_however_it_is_written(schuss):
    times = [datetime(2021, 1, 1, tzinfo=UTC) + timedelta(hours=53 * i) for i in range(300)]

    def table(write, name="Order Date"):
        return f"{name};y\n" + "".join(f"{write(t)};{t.weekday() > 4}\n" for t in times)

    results = set()
    for write in (
        serial,
        lambda time: int(time.timestamp()),
        lambda time: int(time.timestamp() * 1000),
        lambda time: f"{time:%A, %B %d, %Y %I:%M %p}",
        lambda time: f"{time:%Y%m%d%H%M}",
        lambda time: f"{time:%Y%m%d%H%M%S}",
        lambda time: f"{time:%Y%m%dT%H%M%SZ}",
        datetime.isoformat,
    ):
        schuss("train", "-", "--model", "logistic", "-o", "model", input=table(write))
        results.add(scores(schuss, table(write)))
    assert results == {scores(schuss, table(serial))}
    for name in ("price", "steps per day"):
        done = schuss("train", "-", input=table(serial, name))
        assert f"{name}: number" in done.stdout and "spreadsheet's dates" in done.stderr
    days = "when,x,y\n" + "".join(f"{45_000 + i},{i % 3},{i % 7 > 4}\n" for i in range(300))
    assert "spreadsheet's dates" in schuss("train", "-", input=days).stderr
    for write, options in ((serial, ["--numeric", "price"]), (datetime.toordinal, [])):
        assert "dates" not in schuss("train", "-", *options, input=table(write, "price")).stderr


def test_dates_in_digits_need_no_name_and_mix_with_other_spellings(schuss):
    days = [datetime(2023, 12, 1) + timedelta(days=3 * i) for i in range(200)]

    def table(form, gap=""):
        return (
            "x,y\n" + "".join(f"{day:{form}},{day.weekday() > 4}\n" for day in days) + f"{gap},True"
        )

    results = set()
    for trained in (table("%Y%m%d", gap=0), table("%Y-%m-%d")):
        schuss("train", "-", "--model", "logistic", "-o", "model", input=trained)
        results |= {scores(schuss, table(form)) for form in ("%Y%m%d", "%Y%m%d.0", "%d.%m.%Y")}
    assert len(results) == 1
    grouped = "x;y\n" + "".join(f"{int(f'{day:%Y%m%d}'):,};{day.day % 2}\n" for day in days)
    assert "x: date" in schuss("train", "-", input=grouped).stdout
    assert "x: number" in schuss("train", "-", input=table("%Y0%j")).stdout
    assert "x: number" in schuss("train", "-", "--numeric", "x", input=table("%Y%m%d")).stdout
    message = schuss.error("train", "-", input=table("%Y%m%d", gap=20240230))
    assert "row 201 of the data: '20240230' is not a date" in message


@pytest.mark.parametrize(
    ("labels", "options", "classes", "notice"),
    [
        ("EU,NA,APAC,?", [], "APAC,EU,NA", "'NA' is taken as a class"),
        ("EU,NA,APAC", ["--missing", "NA"], "APAC,EU", "missing in 30 of 90 rows"),
        ("spam,ham,NA", [], "ham,spam", "give --categorical 'y'"),
        ("YES,NO,NA", [], "NO,YES", "'NA' is taken as missing"),
        ("spam,null,NA,", ["--categorical", "y"], "NA,null,spam", "missing in 30 of 120 rows"),
    ],
)
def test_a_class_may_be_named_like_a_missing_value(schuss, labels, options, classes, notice):
    table = "x,y\n" + "".join(f"{i / 2},{name}\n" for i, name in enumerate(labels.split(",")))
    table += table.removeprefix("x,y\n") * 29
    assert notice in schuss("train", "-", *options, "-o", "model", input=table).stderr
    header = schuss("predict", "model", "-", "--probabilities", input=table).stdout.split()[0]
    assert header == "prediction," + ",".join(f"p({name})" for name in classes.split(","))
    result = schuss.json("eval", "model", "-", input=table)
    assert (result["rows"], result["accuracy"]) == (30 * len(classes.split(",")), 1)


@pytest.mark.parametrize(
    "write",
    [
        lambda n: f"{n // 6}:{n % 6}0",
        lambda n: f"{(n // 6 + 11) % 12 + 1}:{n % 6}0:00 {'AM' if n < 72 else 'PM'}",
        lambda n: f"{n}:00" if n < 60 else f"{n // 60}:{n % 60:02}:00",
    ],
)
def test_times_of_day_and_durations_keep_their_order(schuss, write):
    def table(numbers):
        return "when,y\n" + "".join(f"{write(n)},{n}\n" for n in numbers)

    schuss("train", "-", "--model", "least-squares", "-o", "model", input=table(range(0, 144, 2)))
    assert schuss.json("eval", "model", "-", input=table(range(1, 143, 2)))["r2"] > 0.99


def test_spreadsheets_ways_to_write_zero_and_nothing(schuss):
    def table(*cells):
        return "cost,y\n" + "".join(f"{cell},{i % 2}\n" for i, cell in enumerate(cells))

    schuss("train", "-", "-o", "model", input=table(1, 2, 5, "NA", 3, 0))
    plain = scores(schuss, table(1, 0, 0, "NA", "NA"))
    assert scores(schuss, table(1, " $-   ", "- €", "#DIV/0!", "#NUM!")) == plain


def test_the_task_may_be_stated(schuss):
    grades = "x,grade\n" + "".join(f"{i / 7},{i // 10}\n" for i in range(50))
    assert "accuracy" in schuss.json("train", "-", input=grades)["train"]
    assert schuss.json("train", "-", "--task", "regression", input=grades)["train"]["r2"] > 0.9
    clash = "--task", "regression", "--model", "svm"
    assert "--task" in schuss.error("train", "-", *clash, input=grades, status=2)


def test_class_weights_count_when_a_model_trains_on(schuss):
    """With no feature that tells the classes apart, the best scores give the weighted share."""

    def table(*labels):
        return "x,y\n" + "".join(f"{x},{label}\n" for label in labels for x in (0, 1))

    exact = "--optimizer", "second-order", "--batch-size", "full", "--l2", 0
    schuss("train", "-", "--model", "logistic", "-o", "first", input=table("a", "b", "c"))
    for weights, share in (("b=9", 0.75), ("balanced", 0.5)):
        command = "train", "-", "--init", "first", "--class-weights", weights, "--scale", "none"
        done = schuss(*command, *exact, "-o", "next", input=table("a", "a", "a", "b"))
        assert "--scale is not used" in done.stderr
        odds = np.exp(load(schuss.folder / "next").decision_function({"x": 1})[0])
        assert odds[1] / odds.sum() == pytest.approx(share, abs=0.01)


@pytest.mark.parametrize(("separator", "end"), [(",", "\n"), ("\t", "\r\n"), (";", "\r")])
def test_a_row_with_every_value_missing_keeps_its_place(schuss, separator, end):
    """But blank lines are no rows, nor are the empty ones that a spreadsheet leaves at the end."""
    training = "a,b,y\n" + "".join(f"{i},{i % 3},{i + 0.5}\n" for i in range(40))
    schuss("train", "-", "--model", "least-squares", "-o", "model", input=training)

    def predictions(gap, last):
        # The longest run of gaps fills whole blocks of the reader.
        rows = ["a,b", gap, "1,2", gap, "", "30,0", *[gap] * 200_000, "7,1", *last, ""]
        (schuss.folder / "new").write_bytes(end.join(rows).replace(",", separator).encode())
        return schuss("predict", "model", "new").stdout.splitlines()

    expected = predictions("NA,NA", [])
    assert len(expected) == 200_006
    assert predictions(",", [",", "", *[","] * 100_000]) == expected


@pytest.mark.parametrize("late", ["x", "y"])
@pytest.mark.parametrize(("form", "point"), [("{:.2f}", "."), ("${:,.2f}", "."), ("{:.2f}", ",")])
def test_numbers_that_the_first_rows_lack_are_still_numbers(schuss, late, form, point):
    def table(gaps):
        lines = ["note;x;y"]
        for row in range(gaps + 1000):
            cells = {"x": form.format(row % 97 * 12.25), "y": form.format(row % 97 * 24.5 + 1)}
            cells[late] = "" if row < gaps else cells[late]
            lines.append(f"{'n' * 80};{cells['x']};{cells['y']}".replace(".", point))
        return "\n".join(lines)

    assert "x: number" in schuss("train", "-", "-o", "model", input=table(2000)).stdout
    assert schuss.json("eval", "model", "-", input=table(0))["r2"] > 0.99
