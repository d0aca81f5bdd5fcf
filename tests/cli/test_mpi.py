"""Several ranks on this machine, which talk through shared memory and the loopback device."""

import gzip
import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from benchmarks.harness import mpirun
from tests.cli.samples import (
    largest_difference,
    table_lines,
    write_lines,
    write_sentences,
    write_sparse,
)

NETWORK = "conv(4,3) batchnorm maxpool(2) relu dropout(0.1) dense(16) batchnorm relu dense(3)"


@pytest.fixture(params=["openmpi", "mpich"])
def on(schuss, request):
    """on(3) runs schuss on three ranks, with each MPI in turn."""
    mpi = request.param
    if not (schuss.program.parent / f"schuss-{mpi}.so").exists():
        pytest.skip(f"needs a build with lib{mpi}-dev")

    def ranks(count):
        class Ranks(type(schuss)):
            def start(self, *arguments, **options):
                return super().start(*mpirun(count, mpi)[1:], schuss.program, *arguments, **options)

        launcher = Ranks(schuss.folder)
        launcher.program = mpirun(count, mpi)[0]
        launcher.environment = schuss.environment | {"OMPI_MCA_mpi_yield_when_idle": "1"}
        return launcher

    return ranks


def messages(done):
    return [line for line in done.stderr.splitlines() if line.startswith("schuss: ")]


def last_descendant(pid):
    """Of a launcher, that is a rank. MPICH puts a proxy between them."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return last_descendant(int(children[-1])) if children else pid


def test_a_command_that_each_rank_would_repeat_is_refused(on):
    done = on(2)("predict", "model", "rows.csv", status=2)
    assert "only train and study" in messages(done)[0]


# Of 300 rows, batches of 31 leave a last one of 21. Batches of 23 leave one row for all ranks.
@pytest.mark.parametrize(("ranks", "batch"), [(2, 31), (3, 31), (3, 23), (2, 1)])
def test_a_network_matches_one_process_step_for_step(schuss, on, blobs, ranks, batch):
    command = ("train", blobs, "--model", NETWORK, "--no-shuffle", "--batch-size", batch)
    command += ("--optimizer", "sgd", "--lr", 0.02, "--momentum", 0.5, "--epochs", 2)
    alone = schuss.json(*command, "-o", "alone")
    shared = on(ranks).json(*command, "-o", "shared")
    assert shared["updates"] == alone["updates"] >= 20
    assert largest_difference(schuss.folder / "alone", schuss.folder / "shared") < 1e-5
    assert shared["test"]["confusion"] == alone["test"]["confusion"]


def test_ranks_train_an_ensemble_as_one_process_does(schuss, on):
    write_lines(schuss.folder / "rows.csv", table_lines(3001))
    command = ("train", "rows.csv", "--no-shuffle", "--epochs", 2)
    alone, shared = schuss.json(*command), on(2).json(*command)
    assert shared["model"] == alone["model"] == "ensemble(4,64,4)"
    assert shared["train"]["loss"] == pytest.approx(alone["train"]["loss"], rel=0.01)


def test_ranks_count_the_categories_of_all_their_rows(schuss, on):
    shops = np.random.default_rng(0).permutation(12_000) % 2000
    write_lines(schuss.folder / "rows.csv", ["shop,y", *(f"s{i},{i % 2}" for i in shops)])
    run = on(2).json("train", "rows.csv", "--model", "logistic", "--epochs", 1, "--memory", "1M")
    assert run["parameters"] == 2000 + 1


@pytest.mark.parametrize("options", ["", "--memory 1M --scale none"])
def test_ranks_agree_on_a_table_with_missing_labels(schuss, on, options):
    write_lines(schuss.folder / "rows.csv", table_lines(3001), "\r\n")
    command = ("train", "rows.csv", "--model", "dense(8) relu dense(2)", "--no-shuffle")
    command += ("--optimizer", "sgd", "--lr", 0.001, "--batch-size", 100, "--epochs", 1)
    command += ("--ignore", "n", *options.split())
    schuss(*command, "-o", "alone")
    on(3)(*command, "-o", "shared")
    assert largest_difference(schuss.folder / "alone", schuss.folder / "shared") < 1e-5


@pytest.mark.parametrize(
    ("ranks", "data", "options"),
    [
        (2, "sorted.svm", "--l2 1e-4"),
        (3, "sorted.svm", "--l2 1e-4 --memory 1M"),
        (3, "sorted.svm.gz", "--l2 1e-4 --optimizer asgd"),
        (2, "sorted.svm", "--model lasso"),
        (2, "points.npy", "--model kmeans"),
        (3, "rows.conll", "--model crf"),
    ],
)
def test_other_models_reach_one_ranks_objective(schuss, on, ranks, data, options):
    text = write_sparse(schuss.folder / "sorted.svm", 20_000, sort=True).read_bytes()
    (schuss.folder / "sorted.svm.gz").write_bytes(gzip.compress(text, 1))
    write_sentences(schuss.folder / "rows.conll", 2000)
    np.save(schuss.folder / "points.npy", np.random.default_rng(0).normal(size=(5001, 8)))
    # The tagger's default stops once its tags are right, well short of the optimum.
    longer = ("--epochs", 30) if "crf" in options else ()
    alone = schuss.json("train", data, *options.split(), *longer)
    shared = on(ranks).json("train", data, *options.split(), "--epochs", 2 * alone["epochs"])
    assert shared["train"]["rows"] == alone["train"]["rows"]
    assert shared["train"]["objective"] < 1.005 * alone["train"]["objective"]


def test_the_first_rank_deals_out_what_cannot_be_read_in_stripes(schuss, on):
    lines = [line.replace(",k3,", ',"k\n3",') for line in table_lines(2000)]
    text = write_lines(schuss.folder / "quoted.csv", lines).read_text()
    command = ("--model", "logistic", "--optimizer", "second-order", "--batch-size", "full")
    alone = schuss.json("train", "quoted.csv", *command)["train"]
    for data in ("quoted.csv", "-"):
        shared = on(2).json("train", data, *command, input=text if data == "-" else "")["train"]
        assert shared["rows"] == alone["rows"]
        assert shared["objective"] == pytest.approx(alone["objective"], rel=1e-5)


def test_bad_input_on_one_rank_ends_all_with_one_message(schuss, on):
    lines = write_sparse(schuss.folder / "bad.svm", 3000).read_text().splitlines()
    lines[2221] = "1 5:five"
    write_lines(schuss.folder / "bad.svm", lines)
    done = on(3)("train", "bad.svm", status=1)
    assert messages(done) == [schuss.error("train", "bad.svm")]
    assert "line 2222" in messages(done)[0]
    assert len(messages(on(2)("train", "bad.svm", "--lr", "fast", status=2))) == 1


def test_a_failure_of_one_rank_alone_ends_the_job(schuss, on):
    write_sparse(schuss.folder / "rows.svm", 30_000)
    command = ("train", "rows.svm", "--memory", "1M")
    done = on(1)(*command, ":", "-n", 1, "env", "TMPDIR=/none", schuss.program, *command, status=1)
    (message,) = messages(done)
    assert "temporary file for it in /none" in message
    assert "on rank 1" in message


@pytest.mark.parametrize("model", [NETWORK, "logistic"])
def test_after_a_rank_is_killed_the_run_resumes_on_other_ranks(schuss, on, blobs, model):
    command = ("train", blobs, "--model", model, "--optimizer", "sgd", "--lr", 0.001)
    job = on(2).start(*command, "--epochs", 1_000_000, "--checkpoint", "state")
    while not (schuss.folder / "state").exists():
        assert job.poll() is None
        time.sleep(0.01)
    os.kill(last_descendant(job.pid), signal.SIGKILL)
    job.communicate(timeout=60)
    assert job.returncode != 0

    resume = ("train", blobs, "--resume", "state")
    done = schuss.json(*resume, "--time-limit", 1e-9)["epochs"]
    assert done > 0
    for launcher, epochs in ((on(3), done + 20), (schuss, done + 25)):
        run = launcher.json(*resume, "--epochs", epochs)
        assert run["samples_seen"] == 300 * epochs
        assert run["test"]["accuracy"] > 0.95


def test_on_the_same_ranks_a_run_resumes_to_the_same_bytes(schuss, on):
    write_sparse(schuss.folder / "rows.svm", 3001)
    command = ("train", "rows.svm", "--optimizer", "sgd", "--lr", 0.1, "--l2", 1e-4)
    on(2)(*command, "--epochs", 4, "-o", "unbroken")
    on(2)(*command, "--epochs", 2, "--checkpoint", "state")
    on(2)(*command, "--epochs", 4, "--resume", "state", "-o", "resumed")
    assert (schuss.folder / "resumed").read_bytes() == (schuss.folder / "unbroken").read_bytes()


def test_the_program_is_not_linked_to_mpi(schuss):
    assert "mpi" not in subprocess.check_output(["ldd", schuss.program], text=True)


def test_a_missing_plug_in_is_named(schuss):
    schuss.program = shutil.copy(schuss.program, schuss.folder)
    schuss.environment["PMI_SIZE"] = "2"
    assert "schuss-mpich.so" in schuss.error("train", "rows.csv")


def test_a_study_spreads_its_runs(schuss, on, blobs):
    command = ("study", blobs, "--model", "dense(3)", "--vary", "batch-size=8,64", "--seeds", 2)
    alone = schuss.json(*command, "--epochs", 1, "-o", "alone")["runs"]
    done = on(3)(*command, "--epochs", 1, "-o", "shared", "--json")
    assert [run["test"] for run in json.loads(done.stdout)["runs"]] == [
        run["test"] for run in alone
    ]
    # Only the first rank prints. The launcher's own messages may come anywhere among its lines.
    assert re.findall(r"run (\d)/4: ", done.stderr) == ["1", "4"]
    assert sorted(os.listdir(schuss.folder / "shared")) == sorted(
        os.listdir(schuss.folder / "alone")
    )
