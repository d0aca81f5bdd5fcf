"""An interruption or a failed step loses nothing that was finished, in any command that writes."""

import csv
import fcntl
import io
import os
import re
import select
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

STORED = Path(__file__).resolve().parent.parent / "stored" / "1"
DETECTOR = STORED / "detector.safetensors"
FLOWS = STORED / "table.csv"
TRAIN = ("train", "rows.csv", "--model", "logistic")
FIT = ("kinetics", "fit", "decay.txt", "counts.csv")
# Each writes the file `out`, or a folder of that name, and prints a summary too.
WRITERS = {
    "train": (*TRAIN, "-o", "out"),
    "eval": ("eval", STORED / "logistic.safetensors", FLOWS, "--report", "out"),
    "study": ("study", "rows.csv", "--model", "adaline", "--label", "x", "-o", "out"),
    "detect train": ("detect", "train", "rows.csv", "--label", "y", "--benign", "no", "-o", "out"),
    "detect eval": ("detect", "eval", DETECTOR, FLOWS, "--report", "out"),
    "kinetics fit": (*FIT, "-o", "out"),
}


@pytest.fixture(autouse=True)
def inputs(tmp_path):
    values = np.random.default_rng(0).normal(size=400)
    lines = [f"{x:.3f},{'yes' if x > 0 else 'no'}\n" for x in values]
    (tmp_path / "rows.csv").write_text("".join(["x,y\n", *lines]))
    (tmp_path / "decay.txt").write_text("A -> ; k*A\nA = 20; k = 1\n")
    (tmp_path / "counts.csv").write_text("time,A\n0,20\n1,11\n2,5\n")


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def is_written(schuss):
    out = schuss.folder / "out"
    return (out / "report.html" if out.is_dir() else out).stat().st_size > 0


def wait_for(process, condition):
    while not condition():
        assert process.poll() is None
        time.sleep(0.002)


@pytest.mark.parametrize("command", WRITERS)
def test_files_are_written_though_nobody_reads_the_output(schuss, closed_pipe, command):
    schuss(*WRITERS[command], stdout=closed_pipe, stderr=closed_pipe, status=-signal.SIGPIPE)
    assert is_written(schuss)


@pytest.mark.parametrize("command", WRITERS)
def test_files_are_written_though_the_output_is_full(schuss, command):
    with open("/dev/full", "w") as full:
        assert "No space left" in schuss.error(*WRITERS[command], stdout=full)
    assert is_written(schuss)


@pytest.mark.parametrize("command", WRITERS)
def test_the_summary_is_printed_though_the_file_cannot_be_written(schuss, command):
    limit = 10_000 if command == "study" else 10  # A study's journal must fit.
    done = schuss(
        *WRITERS[command],
        "--epochs=1" if command == "study" else "--json",
        file_limit=limit,
        status=1,
    )
    assert "too large" in done.stderr and done.stdout != ""


def test_predict_ends_quietly_when_its_reader_has_had_enough(schuss, closed_pipe):
    schuss(*TRAIN, "-o", "model")
    done = schuss("predict", "model", "rows.csv", stdout=closed_pipe, status=-signal.SIGPIPE)
    assert done.stderr == ""


def test_notices_do_not_land_in_a_file_when_standard_error_is_closed(schuss):
    schuss(*TRAIN, "-o", "model")
    (schuss.folder / "new.csv").write_text("x,id\n1,@a\n")
    command = ("predict", "model", "new.csv", "--id", "id", "-o", "out")
    schuss(*command, preexec_fn=lambda: os.close(2))
    assert (schuss.folder / "out").read_text() == "prediction,id\nyes,'@a\n"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("command", ["train", "export"])
def test_a_signal_lets_a_save_finish(schuss, command, stop):
    """The file is a pipe that is too small for the model, so the save waits for the signal."""
    train = ("train", "rows.csv", "--model", "dense(2000) dense(2)", "--epochs", 1, "-o")
    schuss(*train, "model")
    write = train if command == "train" else ("export", "model")
    schuss(*write, "whole")
    os.mkfifo(schuss.folder / "out")
    pipe = os.open(schuss.folder / "out", os.O_RDONLY | os.O_NONBLOCK)
    fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 4096)
    process = schuss.start(*write, "out")
    wait_for(process, lambda: select.select([pipe], [], [], 0)[0])
    process.send_signal(stop)
    os.set_blocking(pipe, True)
    with open(pipe, "rb") as file:
        assert file.read() == (schuss.folder / "whole").read_bytes()
    process.communicate()
    assert process.returncode == 130


@pytest.mark.parametrize("under_nohup", [False, True])
def test_a_hang_up_saves_a_checkpoint_unless_it_is_ignored(schuss, under_nohup):
    disposition = signal.SIG_IGN if under_nohup else signal.SIG_DFL
    command = (*TRAIN, "--epochs", 10**9, "--time-limit", 1.5 if under_nohup else 200, "-o", "out")
    process = schuss.start(*command, preexec_fn=lambda: signal.signal(signal.SIGHUP, disposition))
    while "epoch" not in process.stderr.readline():
        assert process.poll() is None
    process.send_signal(signal.SIGHUP)
    process.communicate()
    assert process.returncode == (0 if under_nohup else 130)
    assert (schuss.folder / ("out" if under_nohup else "out.checkpoint")).exists()


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_half_written_predictions_leave_no_trace(schuss, stop):
    schuss(*TRAIN, "-o", "model")
    (schuss.folder / "out").write_text("earlier")
    before = sorted(schuss.folder.iterdir())
    process = schuss.start("predict", "model", "-", "-o", "out", stdin=subprocess.PIPE)
    process.stdin.write("x\n" + "1\n" * 100_000)  # More than a pipe holds, so it has begun.
    process.stdin.flush()
    process.send_signal(stop)
    process.wait()
    process.communicate()
    assert sorted(schuss.folder.iterdir()) == before
    assert (schuss.folder / "out").read_text() == "earlier"


def test_a_failed_report_keeps_the_model_and_the_summary(schuss):
    done = schuss(*TRAIN, "-o", "out", "--report", "/dev/full", status=1)
    assert "accuracy" in done.stdout and "/dev/full" in done.stderr
    assert schuss.json("eval", "out", "rows.csv")["accuracy"] > 0.95


def test_a_model_that_cannot_be_saved_goes_to_the_temporary_folder(schuss):
    schuss(*TRAIN, "-o", "model")
    schuss.environment["TMPDIR"] = str(schuss.folder)
    rescued = re.search(r"the model is in (\S+) instead", schuss.error(*TRAIN, "-o", "/dev/full"))
    assert Path(rescued[1]).read_bytes() == (schuss.folder / "model").read_bytes()


def test_a_failed_evaluation_keeps_the_model(schuss):
    """A test set that streams from disk is encoded only when it is scored."""
    days = "day,y\n" + "".join(f"2020-01-{i % 28 + 1:02},{i % 2}\n" for i in range(100_000))
    (schuss.folder / "days.csv").write_text(days[: 6 + 13 * 400])
    (schuss.folder / "test.csv").write_text(days + "never,1\n")
    command = ("train", "days.csv", "--model", "logistic", "--memory", "1M", "-o")
    assert "'never'" in schuss.error(*command, "out", "--test", "test.csv")
    schuss(*command, "model")
    assert (schuss.folder / "out").read_bytes() == (schuss.folder / "model").read_bytes()


def test_a_bad_test_file_is_found_before_training(schuss):
    (schuss.folder / "test.csv").write_text("z,y\n1,yes\n")
    said = schuss(*TRAIN, "--test", "test.csv", status=1).stderr
    assert "test.csv" in said and "epoch" not in said


@pytest.mark.parametrize("name", ["-", "link", "hard", "folder/../rows.csv"])
@pytest.mark.parametrize("command", ["train", "predict", "detect train"])
def test_an_input_is_not_replaced_under_any_name(schuss, command, name):
    data = schuss.folder / "rows.csv"
    before = data.read_text()
    (schuss.folder / "link").symlink_to(data)
    (schuss.folder / "hard").hardlink_to(data)
    (schuss.folder / "folder").mkdir()
    model = [STORED / "logistic.safetensors"] if command == "predict" else []
    for source, output in [(name, "rows.csv"), ("-", "link")]:
        with data.open() as file:
            process = schuss.start(*command.split(), *model, source, "-o", output, stdin=file)
            assert "write to another file" in process.communicate()[1]
        assert process.returncode == 2 and data.read_text() == before


def test_the_files_in_a_folder_of_data_are_not_replaced(schuss, blobs):
    Image.new("L", (4, 4)).save(blobs / "cat.png")
    for name in ("train-labels-idx1-ubyte", "cat.png"):
        assert "another file" in schuss.error("train", blobs, "-o", blobs / name, status=2)
    for _ in range(2):
        schuss("train", blobs, "--model", "dense(3)", "--epochs", 1, "-o", blobs / "model")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (
            "train rows.csv --label x --label=y",
            "--label is given twice, as 'x' and 'y'; give it once",
        ),
        ("train rows.csv -o a --output b", "--output is given twice, as 'a' and 'b'; give it once"),
        ("study rows.csv --ignore x --ignore y", "once, with commas between the names"),
        ("eval a rows.csv --json --json", "--json is given twice"),
        ("detect train rows.csv --benign a --benign b", "once, with commas between the names"),
        ("kinetics simulate decay.txt --until 1 --until 2", "as '1' and '2'; give it once"),
    ],
)
def test_an_option_may_be_given_once(schuss, command, message):
    assert schuss.error(*command.split(), status=2).endswith(message)


def test_test_files_add_up(schuss):
    assert schuss.json(*TRAIN, "--test", "rows.csv", "--test", "rows.csv")["test"]["rows"] == 800


@pytest.mark.parametrize("command", [("predict", "model"), ("audit", "--model", "logistic")])
def test_the_guard_against_formulas_tells_of_itself_and_can_be_lifted(schuss, command):
    lines = [f"@u{i},{i % 2 + i / 100},{'+-'[i % 2]}ve\n" for i in range(40)]
    (schuss.folder / "signs.csv").write_text("".join(["user,x,y\n", *lines]))
    schuss("train", "signs.csv", "--id", "user", "--model", "logistic", "-o", "model")
    for more, mark in (((), "'"), (("--raw-cells",), "")):
        done = schuss(*command, "signs.csv", "--id", "user", *more)
        rows = csv.DictReader(io.StringIO(done.stdout))
        assert {(row["user"], row["prediction"]) for row in rows} == {
            (f"{mark}@u{i}", f"{mark}{'+-'[i % 2]}ve") for i in range(40)
        }
        assert done.stderr.count("--raw-cells") == len(mark)
