"""Tables and LIBSVM files, through the command line."""

import csv
import gzip
import random

import pytest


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


def test_adult_needs_no_options(schuss, shared):
    tables = shared / "tables"
    result = schuss.json("train", tables / "adult.data.gz", "--test", tables / "adult.test.gz")
    assert result["test"]["rows"] == 16281
    assert result["test"]["accuracy"] >= 0.86
