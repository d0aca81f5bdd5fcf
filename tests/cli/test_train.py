"""train, eval, predict and info on images."""

import gzip
import os
import pty
import re

import numpy as np
import pytest
from safetensors import safe_open

from benchmarks.images import FASHION_MNIST, TYPE_CODES, read_digits, write_idx

TINY = ("--model", "conv(4,3) maxpool(2) relu dense(3)")
EVERY_LAYER = (
    "conv(8,3,pad=1) batchnorm relu residual(conv(8,3,pad=1) dropout2d(0.2) gelu) maxpool(2) "
    "dense(160) dropout(0.3) relu dense(3)"
)


def test_a_saved_model_gives_the_figures_that_training_reported(schuss, blobs):
    run = schuss.json("train", blobs, "-o", "model")
    assert run["stop_reason"] == "epochs"
    assert run["samples_seen"] == 300 * run["epochs"]
    assert run["test"]["accuracy"] == 1
    assert schuss.json("eval", "model", blobs) == run["test"]
    assert schuss("predict", "model", blobs).stdout.split() == ["prediction", *"012" * 20]
    with safe_open(schuss.folder / "model", "np") as file:
        trained = [name for name in file.keys() if not re.match(r"0\.|.*running", name)]  # noqa: SIM118
        stored = sum(file.get_tensor(name).size for name in trained)
    assert schuss.json("info", "model")["parameters"] == run["parameters"] == stored


@pytest.mark.parametrize("batch", [1, 7, 64, "full"])
def test_threads_do_not_change_the_model_file(schuss, blobs, batch):
    def model(*options):
        fixed = f"--batch-size {batch} --epochs 2 --shift 1 --flip 0.5 -o model"
        schuss("train", blobs, "--model", EVERY_LAYER, *fixed.split(), *options)
        return (schuss.folder / "model").read_bytes()

    assert model("--threads", 1) == model("--threads", 2) == model("--threads", 5)
    assert model("--seed", 2) != model()


@pytest.mark.parametrize(
    ("option", "reason"),
    [
        ("--gradient-tolerance 0.05", "gradient_norm"),
        ("--weight-tolerance 0.005", "weight_change"),
        ("--time-limit 0.05", "time_limit"),
    ],
)
def test_each_stop_rule_is_reported(schuss, blobs, option, reason):
    options = f"--optimizer sgd --lr 0.05 --epochs 1000000 {option}"
    run = schuss.json("train", blobs, *TINY, *options.split())
    assert run["stop_reason"] == reason


def test_every_idx_type_gives_the_same_model(schuss):
    images = np.random.default_rng(0).integers(0, 128, (30, 2, 8, 8))
    losses = []
    for kind in TYPE_CODES:
        folder = write_idx(schuss.folder / kind, images.astype(kind), np.arange(30) % 3)
        losses.append(schuss.json("train", folder, *TINY, "--epochs", 3)["train"]["loss"])
    assert losses == pytest.approx([losses[0]] * len(TYPE_CODES), rel=1e-4)


def test_gzip_changes_nothing(schuss, blobs):
    schuss("train", blobs, *TINY, "-o", "plain")
    for file in list(blobs.iterdir()):
        file.with_suffix(".gz").write_bytes(gzip.compress(file.read_bytes()))
        file.unlink()
    schuss("train", blobs, *TINY, "-o", "packed")
    assert (schuss.folder / "plain").read_bytes() == (schuss.folder / "packed").read_bytes()


def test_a_pipe_gets_plain_lines(schuss, blobs):
    done = schuss("train", blobs, *TINY, "--epochs", 3)
    assert re.findall(r"^epoch (\d)/3  loss ", done.stderr, re.MULTILINE) == ["1", "2", "3"]
    assert "\x1b" not in done.stderr + done.stdout


def test_a_terminal_gets_a_bar(schuss, blobs):
    ours, theirs = pty.openpty()
    process = schuss.start("train", blobs, *TINY, "--epochs", 1_000_000, stderr=theirs)
    os.close(theirs)
    shown = ""
    while "/s" not in shown:
        shown += os.read(ours, 65536).decode()
    process.kill()
    process.communicate()
    os.close(ours)
    assert re.search(r"\r\[#*\.+\] epoch \d+/1000000  loss \S+  [\d,]+/s", shown)


def test_every_command_has_help_with_examples(schuss):
    commands = re.findall(r"^## schuss (.*)", schuss("reference").stdout, re.MULTILINE)
    assert {"train", "eval", "predict", "info", "study", "data get"} <= set(commands)
    for command in commands:
        examples = schuss(*command.split(), "--help").stdout.partition("Examples:")[2]
        assert f"schuss {command}" in examples


def test_the_papers_network_learns_real_images(schuss):
    options = "--model cnn --optimizer sgd --lr 0.01 --batch-size 16 --epochs 1"
    run = schuss.json("train", FASHION_MNIST, *options.split())
    assert run["parameters"] == 21_840
    assert run["updates"] == 3750
    assert run["test"]["accuracy"] > 0.75


def test_one_epoch_of_the_default_recipe_on_mnist(schuss, shared):
    assert schuss.json("train", shared / "mnist", "--epochs", 1)["test"]["accuracy"] > 0.989


def test_a_short_run_on_few_images_takes_steps_long_enough(schuss, shared):
    images, labels = read_digits(shared / "mnist")[:2]
    parts = {"x_train": images[:1000], "x_val": images[-2000:]}
    np.savez(schuss.folder / "few", **parts, y_train=labels[:1000], y_val=labels[-2000:])
    run = schuss.json("train", "few.npz", "--model", "cnn", "--epochs", 3)
    assert run["test"]["accuracy"] > 0.955
