"""Data that streams from disk gives what the same data gives in memory."""

import gzip
import subprocess

import numpy as np
import pytest

from benchmarks.images import write_idx
from tests.cli.samples import (
    largest_difference,
    table_lines,
    write_lines,
    write_sentences,
    write_sparse,
)

SMALL = ("--memory", "1M")
IN_ORDER = ("--no-shuffle", "--optimizer", "sgd", "--lr", 0.05, "--scale", "none", "--epochs", 2)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    write_sparse(folder / "rows.svm", 30_000)
    write_sparse(folder / "sorted.svm", 30_000, sort=True)
    (folder / "rows.svm.gz").write_bytes(gzip.compress((folder / "rows.svm").read_bytes(), 1))
    write_lines(folder / "rows.csv", table_lines(20_000), "\r\n")
    write_sentences(folder / "rows.conll", 4000)
    random = np.random.default_rng(0)
    values = random.normal(size=(20_000, 12))
    for name, array in (("c", values.astype("f4")), ("fortran", np.asfortranarray(values))):
        np.save(folder / f"{name}_x.npy", array)
        np.save(folder / f"{name}_y.npy", values[:, 0] - values[:, 5])
    images = random.integers(0, 3, (8000, 12, 12), dtype=np.uint8)
    write_idx(folder / "images", images, images[:, 0, 0], "train")
    return folder


def streamed(schuss, *command, **options):
    done = schuss("train", *command, *SMALL, **options)
    assert "streams from" in done.stderr
    return done


@pytest.mark.parametrize(
    ("data", "model", "batch"),
    [
        ("rows.svm", "logistic", 1),
        ("rows.svm.gz", "svm", 7),
        ("rows.svm", "logistic", "full"),
        ("c_x.npy", "least-squares", 16),
        ("fortran_x.npy", "least-squares", 16),
        ("images", "conv(2,3) batchnorm relu dropout(0.1) dense(3)", 50),
        ("images", "dense(4) batchnorm relu dense(3)", 1),
        ("images", "conv(2,3) layernorm relu dense(8) layernorm dense(3)", 50),
        ("rows.svm", "layernorm dense(8) layernorm tanh dense(2)", 16),
    ],
)
def test_in_file_order_the_weights_are_those_from_memory(schuss, files, data, model, batch):
    command = (files / data, "--model", model, "--batch-size", batch, *IN_ORDER)
    schuss("train", *command, "-o", "whole")
    streamed(schuss, *command, "-o", "streamed")
    assert largest_difference(schuss.folder / "whole", schuss.folder / "streamed") < 1e-6


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ("rows.svm", "--l2 1e-4"),
        ("sorted.svm", "--l2 1e-4"),
        ("sorted.svm", "--l2 1e-4 --optimizer adagrad"),
        ("rows.csv", "--model logistic --l2 1e-4"),
        ("c_x.npy", "--model kmeans --scale none"),
        (
            "c_x.npy",
            "--model adaline --l2 0.1 --scale none --optimizer second-order --batch-size full",
        ),
    ],
)
def test_shuffled_blocks_reach_the_same_objective(schuss, files, data, options):
    whole = schuss.json("train", files / data, *options.split())
    parts = schuss.json("train", files / data, *options.split(), *SMALL)
    assert parts["samples_seen"] == whole["samples_seen"]
    assert parts["train"]["rows"] == whole["train"]["rows"]
    assert parts["train"]["objective"] == pytest.approx(whole["train"]["objective"], rel=0.005)


def test_a_tagger_streams(schuss, files):
    whole = schuss.json("train", files / "rows.conll", "--model", "crf")["train"]
    parts = schuss.json("train", files / "rows.conll", "--model", "crf", *SMALL)["train"]
    assert parts["rows"] == 4000
    assert parts["f1"] == pytest.approx(whole["f1"], abs=0.01)


@pytest.mark.parametrize("data", ["sorted.svm", "rows.csv", "c_x.npy", "images", "rows.conll"])
def test_eval_and_predict_agree_with_memory(schuss, files, data):
    model = {"rows.conll": ("--model", "crf"), "images": ("--model", "dense(3)")}.get(data, ())
    schuss("train", files / data, *model, "--epochs", 1, "-o", "model")
    whole, parts = (schuss.json("eval", "model", files / data, *more) for more in ((), SMALL))
    assert whole.keys() == parts.keys()
    rows = whole.pop("thresholds", [])
    assert parts.pop("thresholds", []) == [pytest.approx(row, abs=1e-3) for row in rows]
    for key, value in whole.items():
        assert parts[key] == (pytest.approx(value, rel=1e-4) if isinstance(value, float) else value)
    whole, parts = (schuss("predict", "model", files / data, *more).stdout for more in ((), SMALL))
    assert parts == whole


def test_the_result_does_not_depend_on_threads_and_resumes_exactly(schuss, files):
    command = (files / "rows.svm", "--optimizer", "sgd", "--lr", 0.1, "--validation", 0.1)
    streamed(schuss, *command, "--epochs", 3, "--threads", 1, "-o", "unbroken")
    streamed(schuss, *command, "--epochs", 2, "--threads", 3, "--checkpoint", "state")
    streamed(schuss, *command, "--epochs", 3, "--threads", 2, "--resume", "state", "-o", "resumed")
    assert (schuss.folder / "resumed").read_bytes() == (schuss.folder / "unbroken").read_bytes()
    other = schuss.error("train", files / "sorted.svm", "--resume", "state", *SMALL)
    assert "other data" in other


def test_validation_and_test_rows_stream_too(schuss, files):
    command = ("train", files / "rows.svm", "--validation", 0.3, "--test", files / "sorted.svm")
    run = schuss.json(*command, *SMALL, "-o", "model")
    assert run["train"]["rows"] + run["validation"]["rows"] == 30_000
    assert run["validation"]["rows"] == pytest.approx(9000, rel=0.03)
    assert run["validation"]["loss"] > run["train"]["loss"]
    whole = schuss.json("eval", "model", files / "sorted.svm")
    assert run["test"]["loss"] == pytest.approx(whole["loss"])


def test_what_comes_once_and_late_is_not_missed(schuss, files):
    lines = (files / "rows.svm").read_text().splitlines()
    lines[25_001:25_003] = ["7 0:1", "1 5000:1"]
    write_lines(schuss.folder / "late.svm", lines)
    run = schuss.json("train", "late.svm", "--model", "logistic", "--epochs", 1, *SMALL)
    assert [one["name"] for one in run["train"]["classes"]] == ["-1", "1", "7"]
    assert run["parameters"] == 3 * (5001 + 1)


def test_a_row_number_and_a_row_of_totals_are_left_out(schuss):
    rows = [f"{i},{i * 7 % 11},{i % 3}" for i in range(40_000)]
    totals = f",{sum(i * 7 % 11 for i in range(40_000))},39999"
    write_lines(schuss.folder / "sheet.csv", ["n,a,y", *rows, totals])
    done = streamed(schuss, "sheet.csv", "--model", "logistic", "--epochs", 1)
    assert "holds totals" in done.stderr
    assert "a row number" in done.stdout


def test_a_late_fault_has_its_line(schuss, files):
    (schuss.folder / "bad.svm").write_bytes((files / "rows.svm").read_bytes() + b"1 3:x\n")
    assert "bad.svm, line 30001" in schuss.error("train", "bad.svm", *SMALL)


def test_temporary_files_leave_nothing_even_after_a_kill(schuss, files):
    (spill := schuss.folder / "spill").mkdir()
    schuss.environment["TMPDIR"] = str(spill)
    process = schuss.start("train", files / "rows.svm", *SMALL, "--epochs", 1_000_000)
    assert "streams from" in process.stderr.readline()
    process.kill()
    process.communicate()
    assert list(spill.iterdir()) == []


def test_a_full_or_missing_temporary_disk_is_an_error(schuss, files):
    schuss.environment["TMPDIR"] = str(schuss.folder)
    message = schuss.error("train", files / "rows.svm", *SMALL, "-o", "model", file_limit=1_500_000)
    assert f"cannot write a temporary file for it in {schuss.folder}" in message
    assert not (schuss.folder / "model").exists()
    schuss.environment["TMPDIR"] = "/no/such/folder"
    assert "set TMPDIR" in schuss.error("train", files / "rows.svm", *SMALL)


def test_resident_memory_stays_below_the_ceiling(schuss, files):
    (schuss.folder / "big.svm").write_bytes((files / "rows.svm").read_bytes() * 30)
    for command in ("train big.svm --epochs 1 -o model", "eval model big.svm"):
        timed = ["time", "--format=%M", schuss.program, *command.split(), "--memory", "48M"]
        done = subprocess.run(timed, cwd=schuss.folder, capture_output=True, text=True, check=True)
        assert int(done.stderr.split()[-1]) < 48 * 1024


def test_one_pass_reports_the_loss_before_learning(schuss, files):
    text = (files / "rows.svm").read_text()
    schuss.environment["TMPDIR"] = "/no/such/folder"
    method = ("--model", "logistic", "--optimizer", "sgd", "--lr", 0.5, "--scale", "none")
    run = schuss.json("train", "-", "--one-pass", *method, *SMALL, input=text)

    weights, bias, losses = np.zeros(2001), 0.0, []
    for row in np.array(text.replace(":", " ").split(), float).reshape(-1, 21):
        label, indices, values = row[0], row[1::2].astype(int), row[2::2]
        margin = label * (weights[indices] @ values + bias)
        losses.append(np.logaddexp(0, -margin))
        step = 0.5 * label / (1 + np.exp(margin))
        weights[indices] += step * values
        bias += step
    assert run["samples_seen"] == 30_000
    assert run["progressive_loss"] == pytest.approx(np.mean(losses), rel=1e-4)


def test_one_pass_learns_by_default_and_refuses_what_it_cannot_do(schuss, files):
    command = ("train", files / "rows.csv", "--test", files / "rows.csv")
    run = schuss.json(*command, "--one-pass", *SMALL)
    assert run["samples_seen"] == 19_800
    assert run["test"]["accuracy"] > schuss.json(*command)["test"]["accuracy"] - 0.02
    assert "no --epochs" in schuss.error(*command, "--one-pass", "--epochs", 2, status=2)
    assert "one class" in schuss.error("train", files / "sorted.svm", "--one-pass", *SMALL)


@pytest.mark.parametrize("name", ["rows.csv", "rows.svm", "x.npy"])
def test_a_column_that_varies_in_one_row_only_is_no_constant(schuss, name):
    values = np.random.default_rng(0).normal(size=(60_000, 4)).round(2)
    values[:, 1:3] = 0
    values[41_234, 1] = 7
    values[:, 3] = values[:, 0] > 0
    np.savetxt(schuss.folder / "rows.csv", values, "%g", ",")
    lines = (f"{y:g} 1:{x} {f'2:{rare} ' if rare else ''}3:0" for x, rare, _, y in values)
    write_lines(schuss.folder / "rows.svm", lines)
    np.save(schuss.folder / "x.npy", values[:, :3].copy())
    np.save(schuss.folder / "y.npy", values[:, 3])
    summary = streamed(schuss, name, "--model", "logistic", "--epochs", 1).stdout
    (left_out,) = (line for line in summary.splitlines() if "left out" in line)
    assert [letter for letter in left_out if letter.isdigit()] == ["3"]


def test_categories_and_words_outside_the_sample_get_weights(schuss):
    """Each shop and each word has 12 rows, and the sample has a few hundred rows in all."""
    random = np.random.default_rng(0)
    values, sides = random.permutation(36_000) % 3000, random.integers(0, 2, 3000)
    for cell in ("shop{}", "it is a w{} of course"):
        lines = (f"{cell.format(value)},{'pq'[sides[value]]}" for value in values)
        write_lines(schuss.folder / "rows.csv", ["x,y", *lines])
        whole = schuss.json("train", "rows.csv", "--model", "logistic", "--epochs", 2)
        parts = schuss.json("train", "rows.csv", "--model", "logistic", "--epochs", 2, *SMALL)
        assert parts["parameters"] == whole["parameters"] > 3000
        assert parts["train"]["accuracy"] > 0.99


def test_a_taggers_features_outside_the_sample_get_weights(schuss, files):
    command = "train", files / "rows.conll", "--model", "crf", "--epochs", 1
    assert schuss.json(*command, *SMALL)["parameters"] == schuss.json(*command)["parameters"]


def test_balanced_class_weights_come_from_all_rows(schuss):
    lines = (f"{i % 7},{'rare' if i % 4000 == 5 else 'usual'}" for i in range(40_000))
    write_lines(schuss.folder / "rows.csv", ["x,y", *lines])
    options = "--model", "logistic", "--epochs", 1, "--class-weights", "balanced", "-o", "model"
    streamed(schuss, "rows.csv", *options)
    weights = schuss.json("info", "model")["preprocessing"]["labels"]["class_weights"]
    assert weights == pytest.approx([20_000 / 10, 20_000 / 39_990])
