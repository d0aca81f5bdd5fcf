"""A run that is stopped carries on to the same bytes as one that is not."""

import random
import signal
import time

import numpy as np
import pytest

NETWORK = "conv(4,3) batchnorm maxpool(2) relu dropout(0.1) dense(3)"
RUNS = [
    *(
        ("blobs", NETWORK, f"--optimizer {optimizer} --shift 1 --epochs 60")
        for optimizer in ("sgd --momentum 0.5", "nesterov", "asgd", "adagrad", "adam", "adamw")
    ),
    ("blobs", "conv(4,3) layernorm relu dense(8) layernorm dense(3)", "--epochs 60"),
    ("blobs", "mirror whiten(8,2) relu conv(8,3) batchnorm gelu dense(3)", "--epochs 60"),
    ("blobs", NETWORK, "--validation 0.2 --average-decay 0.9 --epochs 60"),
    *(
        ("rows.csv", "logistic", f"--optimizer {optimizer} --l2 0.01 --scale none --epochs 300")
        for optimizer in ("sgd", "asgd", "sgd-qn", "adagrad", "second-order")
    ),
    ("rows.csv", "svm", "--optimizer sdca --tolerance 1e-14 --epochs 300"),
    ("rows.csv", "logistic", "--tolerance 1e-9 --epochs 300 --scale none --precondition"),
    ("rows.csv", "ensemble(2,16)", "--epochs 150"),
    ("rows.csv", "mlp", "--optimizer muon --epochs 30"),
    ("rows.csv", "lasso", "--epochs 300"),
    ("rows.csv", "kmeans", "--clusters 40 --epochs 300"),
]


@pytest.fixture(autouse=True)
def table(tmp_path):
    values = np.random.default_rng(0).normal(size=(2000, 6))
    values[:, -1] = values.sum(axis=1) > 0
    np.savetxt(tmp_path / "rows.csv", values, "%.3g", ",", header="a,b,c,d,e,y", comments="")


def kill_after_a_save(process, checkpoint, delay):
    def version():
        return checkpoint.exists() and checkpoint.stat().st_mtime_ns

    before = version()
    while version() == before and process.poll() is None:
        time.sleep(0.001)
    time.sleep(delay)
    process.kill()
    process.communicate()


@pytest.mark.usefixtures("blobs")
@pytest.mark.parametrize(("data", "model", "options"), RUNS)
def test_after_sigkill(schuss, data, model, options):
    command = ("train", data, "--model", model, *options.split(), "--threads", 1)
    schuss(*command, "-o", "unbroken")
    delays = random.Random(0)
    for option in ("--checkpoint", "--resume", "--resume"):
        process = schuss.start(*command, option, "state")
        kill_after_a_save(process, schuss.folder / "state", delays.uniform(0, 0.005))
    schuss("train", data, "--resume", "state", "-o", "resumed")
    assert (schuss.folder / "resumed").read_bytes() == (schuss.folder / "unbroken").read_bytes()


def test_a_save_that_is_cut_short_leaves_the_last_one(schuss, blobs):
    command = ("train", blobs, "--model", NETWORK, "--optimizer", "sgd", "--lr", 0.01)
    schuss(*command, "--epochs", 4, "-o", "unbroken")
    schuss(*command, "--epochs", 2, "--checkpoint", "state")
    half = (schuss.folder / "state").stat().st_size // 2
    schuss(*command, "--epochs", 4, "--resume", "state", status=1, file_limit=half)
    schuss(*command, "--epochs", 4, "--resume", "state", "-o", "resumed")
    assert (schuss.folder / "resumed").read_bytes() == (schuss.folder / "unbroken").read_bytes()


def test_a_checkpoint_that_cannot_be_saved_does_not_lose_the_model(schuss, blobs):
    command = ("train", blobs, "--model", NETWORK, "--epochs", 2)
    schuss(*command, "-o", "unbroken", "--checkpoint", "state")
    half = (schuss.folder / "state").stat().st_size // 2
    schuss(*command, "-o", "kept", "--checkpoint", "state", status=1, file_limit=half)
    assert (schuss.folder / "kept").read_bytes() == (schuss.folder / "unbroken").read_bytes()


def test_ctrl_c_saves_and_says_how_to_go_on(schuss, blobs):
    command = ("train", blobs, "--model", NETWORK, "--optimizer", "sgd", "--lr", 0.01)
    process = schuss.start(*command, "--epochs", 1_000_000, "-o", "model")
    while "epoch" not in process.stderr.readline():
        assert process.poll() is None
    process.send_signal(signal.SIGINT)
    assert "--resume model.checkpoint" in process.communicate()[1]
    assert process.returncode == 130
    assert not (schuss.folder / "model").exists()

    resume = ("train", blobs, "--resume", "model.checkpoint")
    epochs = schuss.json(*resume, "--time-limit", 1e-9)["epochs"] + 2
    schuss(*resume, "--epochs", epochs, "-o", "resumed")
    schuss(*command, "--epochs", epochs, "-o", "unbroken")
    assert (schuss.folder / "resumed").read_bytes() == (schuss.folder / "unbroken").read_bytes()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("--lr 0.5", "--lr 0.5"),
        ("--model svm", "--model svm"),
        ("--seed 7", "--seed 7"),
        ("--seed 1", "its run had 3"),  # The default.
        ("--epochs 9", "its schedule depends on that"),
    ],
)
def test_conflicting_options_are_refused(schuss, change, reason):
    options = "--model logistic --schedule cosine --epochs 2 --seed 3 --checkpoint state"
    schuss("train", "rows.csv", *options.split())
    assert reason in schuss.error("train", "rows.csv", "--resume", "state", *change.split())


def test_other_data_is_refused(schuss):
    schuss("train", "rows.csv", "--model", "logistic", "--epochs", 2, "--checkpoint", "state")
    with (schuss.folder / "rows.csv").open("a") as file:
        file.write("1,2,3,4,5,1\n")
    assert "other data" in schuss.error("train", "rows.csv", "--resume", "state")


def test_weights_that_decay_to_nothing_resume_to_the_same_zeros(schuss):
    rows = "".join(f"{i % 2} {i + 1}:1\n" for i in range(2000))
    (schuss.folder / "rows.svm").write_text(rows)
    options = "--model logistic --optimizer sgd --lr 1 --l2 0.5 --epochs 2 --checkpoint state"
    schuss("train", "rows.svm", *options.split(), "-o", "unbroken")
    schuss("train", "rows.svm", "--resume", "state", "-o", "resumed")
    assert (schuss.folder / "resumed").read_bytes() == (schuss.folder / "unbroken").read_bytes()
