"""A newcomer's usual mistakes each get a message that says what to do."""

import bz2
import lzma
import pickle
import re
import zipfile

import pytest

ROWS = b"x,y\n" + b"".join(b"%d.5,%d\n" % (i, i > 9) for i in range(20))


@pytest.mark.parametrize(
    ("command", "status", "advice"),
    [
        ("trian a.csv", 2, "did you mean train?"),
        ("detect scor a.csv", 2, "did you mean score?"),
        ("train a.csv --epoch 3", 2, "did you mean --epochs?"),
        ("train a.csv --batch_size=3", 2, "did you mean --batch-size?"),
        ("train a.csv --learning-rate 0.1", 2, "did you mean --lr?"),
        ("study a.csv --vary weight-decay=0,1", 2, "did you mean --l2?"),
        ("eval model a.csv --label y", 2, "an option of schuss train"),
        ("simulate a.csv", 2, "did you mean kinetics simulate?"),
        ("detect predict model a.csv", 2, "did you mean score?"),
        ("audit a.csv -o ranking.csv", 2, "> FILE"),
        ("export model -o a.onnx", 2, "name the file to write last"),
        ("predict a.csv model", 1, "the model first"),
        ("train a.csv -o a.onnx", 2, "schuss export"),
        ("train a.csv --test 0.2", 1, "--validation"),
        ("train a.csv a.safetensors", 1, "after -o"),
        ("train a.csv --validation 20%", 1, "such as 0.2"),
        ("train a.csv --model resnet18", 2, "--pretrained"),
        ("train cifar10", 1, "mnist and fashion-mnist"),
    ],
)
def test_a_wrong_command(schuss, command, status, advice):
    (schuss.folder / "a.csv").write_bytes(ROWS)
    assert advice in schuss.error(*command.split(), status=status)


def test_what_is_given_in_place_of_a_model_or_its_data(schuss):
    (schuss.folder / "a.csv").write_bytes(ROWS)
    schuss("train", "a.csv", "-o", "model")
    schuss("export", "model", "a.onnx")
    assert "an ONNX file" in schuss.error("predict", "a.onnx", "a.csv")
    assert "pipe it in" in schuss.error("predict", "model", "I lost my card")


def test_the_help_of_train_opens_with_ten_options(schuss):
    blocks = schuss("train", "--help").stdout.split("\n\n")
    listed = [re.findall(r"^  (?:-\w,)?(--[\w-]+)", block, re.MULTILINE) for block in blocks]
    first, *others = filter(None, listed)
    assert len(first) == 10
    assert first[:2] == ["--output", "--label"]
    assert all(set(first).isdisjoint(options) for options in others)


def test_help_is_found(schuss):
    assert schuss(status=2).stderr.strip() == schuss("help").stdout.strip()
    assert "calibrate" in schuss("detect", status=2).stderr
    assert schuss("help", "train").stdout == schuss("train", "--help").stdout


@pytest.mark.parametrize(
    ("contents", "advice"),
    [
        (bz2.compress(ROWS), "bzcat"),
        (lzma.compress(ROWS), "xzcat"),
        (pickle.dumps([ROWS], 4), "numpy.savez"),
        (b'{"x": 1, "y": 0}\n', "JSON"),
        (b"#separator \\x09\n#fields\tts\n1\n", "detect train"),
        (b"% Iris\n@RELATION iris\n@DATA\n1,2\n", "ARFF"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_of_another_format(schuss, contents, advice):
    (schuss.folder / "data").write_bytes(contents)
    assert advice in schuss.error("train", "data")


def test_an_archive_of_another_format(schuss):
    (schuss.folder / "a.csv").write_bytes(ROWS)
    with zipfile.ZipFile(schuss.folder / "a.xlsx", "w") as archive:
        archive.writestr("xl/workbook.xml", "")
    assert "as CSV" in schuss.error("train", "a.xlsx")
    assert "save_file" in schuss.error("train", "a.csv", "--init", "a.xlsx")


def test_figures_on_training_rows_are_called_so_and_predictions_can_be_saved(schuss):
    (schuss.folder / "a.csv").write_bytes(ROWS)
    assert "--validation" in schuss("train", "a.csv", "--model", "logistic", "-o", "model").stdout
    assert "--validation" not in schuss("train", "a.csv", "--test", "a.csv").stdout
    assert schuss("predict", "model", "a.csv", "-o", "out.csv").stdout == ""
    assert "is a model" in schuss.error("predict", "model", "model", "-o", "out.csv")
    schuss.error("predict", "model", "a.csv", "-o", "a.csv", status=2)
    assert (schuss.folder / "out.csv").read_text() == schuss("predict", "model", "a.csv").stdout


def test_a_table_of_a_few_rows_is_learnt(schuss):
    xor = "a,b,xor\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n"
    assert schuss.json("train", "-", input=xor)["train"]["accuracy"] == 1
    result = schuss.json("train", "-", "--model", "mlp", input=xor)
    assert result["train"]["accuracy"] == 1
    assert result["history"][-1]["samples_seen"] == result["samples_seen"]
    assert result["history"][-1]["loss"] == pytest.approx(result["train"]["loss"], rel=0.1)
    assert schuss.json("train", "-", input="x,y\n1,2\n2,4\n3,6\n4,8\n5,10\n")["train"]["r2"] > 0.9


def test_going_on_keeps_the_label_column(schuss):
    rows = "y,x,w,id\n" + "".join(f"{i % 7 / 2},{i % 7 or 'gap'},{i % 2},{i}\n" for i in range(60))
    options = "--label y --weight w --missing gap --checkpoint state -o model"
    first = schuss.json("train", "-", *options.split(), input=rows)["train"]
    assert schuss.json("train", "-", "--resume", "state", input=rows)["train"] == first
    assert schuss.json("train", "-", "--init", "model", input=rows)["train"]["r2"] > 0.9
