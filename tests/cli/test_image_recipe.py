"""The default recipe for images: its whitened start, its mirrors, and what its size follows."""

import re

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from benchmarks.images import standardised, write_idx
from benchmarks.peers.torch_networks import sequential

# Marks to tell apart. The first three are their own mirror images, and the last two each other's.
MARKS = np.array(
    [
        [[1, 1, 1], [0, 0, 0], [1, 1, 1]],
        [[0, 1, 0], [0, 1, 0], [0, 1, 0]],
        [[1, 0, 1], [0, 1, 0], [1, 0, 1]],
        [[1, 0, 0], [1, 0, 0], [1, 1, 1]],
        [[0, 0, 1], [0, 0, 1], [1, 1, 1]],
    ]
)


def write_marks(folder, shares, rows=800, labels_of=lambda marks: marks):
    """Noisy 12x12 images, each with one of MARKS in some place."""
    random = np.random.default_rng(0)
    for part, count in (("train", rows), ("t10k", 300)):
        marks = random.choice(len(shares), count, p=shares)
        images = random.integers(0, 60, (count, 12, 12))
        for image, mark in zip(images, marks, strict=True):
            top, left = random.integers(0, 7, 2)
            image[top : top + 6, left : left + 6] += 150 * MARKS[mark].repeat(2, 0).repeat(2, 1)
        write_idx(folder / "marks", images.astype(np.uint8), labels_of(marks), part)
    return "marks"


def write_noise(folder, shape, rows=24):
    images = np.random.default_rng(0).integers(0, 256, (rows, *shape), dtype=np.uint8)
    write_idx(folder / "noise", images, np.arange(rows) % 2)
    return "noise"


def mirrors(run):
    assert run["model"].startswith("mirror") == (run["settings"].get("flip") == "0.5")
    return run["model"].startswith("mirror")


def widths(run):
    return [int(width) for width in re.findall(r"conv\((\d+)", run["model"])]


@pytest.mark.parametrize(
    ("shares", "labels_of", "expected"),
    [
        ([0.3, 0.3, 0.4], lambda marks: marks, True),
        ([0.3, 0.3, 0, 0.2, 0.2], lambda marks: np.minimum(marks, 2), True),
        ([0.2, 0.2, 0.2, 0.2, 0.2], lambda marks: marks, False),
        ([0.3, 0.3, 0.3, 0.05, 0.05], lambda marks: marks, False),
    ],
    ids=["symmetric", "either way round", "left and right", "left and right are rare"],
)
def test_images_are_mirrored_only_if_that_keeps_their_labels(schuss, shares, labels_of, expected):
    run = schuss.json("train", write_marks(schuss.folder, shares, 800, labels_of), "--epochs", 10)
    assert mirrors(run) == expected
    assert run["test"]["accuracy"] > 0.97


def test_a_trial_that_learns_nothing_shows_nothing(schuss):
    noise = write_noise(schuss.folder, (12, 12), 400)
    assert not mirrors(schuss.json("train", noise, "--epochs", 2))


def test_flip_overrules_the_trial(schuss):
    command = ("train", write_marks(schuss.folder, [0.3, 0.3, 0.4]), "--epochs", 2)
    assert not mirrors(schuss.json(*command, "--flip", 0))
    assert not mirrors(schuss.json(*command, "--optimizer", "sgd", "--lr", 0.01))
    assert mirrors(schuss.json("train", write_noise(schuss.folder, (8, 8)), "--flip", 0.5))


def test_a_run_is_the_same_on_any_threads_from_its_summary_and_resumed(schuss):
    marks = write_marks(schuss.folder, [0.3, 0.3, 0.4], 400)
    command = ("train", marks, "--epochs", 12)
    run = schuss.json(*command, "--threads", 1, "-o", "first")
    assert mirrors(run)
    schuss(*command, "--threads", 3, "-o", "threaded")
    schuss(*command, "--model", run["model"], "-o", "named")
    cut = schuss.json(*command, "--time-limit", 0.01, "--checkpoint", "state")
    assert cut["updates"] < run["updates"]
    schuss("train", marks, "--resume", "state", "-o", "resumed")
    names = ("first", "threaded", "named", "resumed")
    assert len({(schuss.folder / name).read_bytes() for name in names}) == 1


def test_whiten_gives_principal_components_that_stay_fixed(schuss):
    random = np.random.default_rng(0)
    images = random.normal(size=(300, 2, 9, 9)).cumsum(2).cumsum(3).astype(np.float32)
    write_idx(schuss.folder / "smooth", images, np.arange(300) % 2)
    layers = "whiten(8,2) relu conv(12,3) batchnorm dense(2)"
    for epochs in (0, 2):
        schuss("train", "smooth", "--model", layers, "--epochs", epochs, "-o", epochs)
    start, end = (load_file(schuss.folder / name) for name in "02")
    assert torch.equal(start["0.weight"], end["0.weight"])
    assert torch.equal(start["0.bias"], end["0.bias"])

    patches = torch.nn.functional.unfold(torch.tensor(standardised(images)), 2)
    patches = patches.transpose(1, 2).flatten(0, 1)
    outputs = patches @ start["0.weight"].flatten(1).T + start["0.bias"]
    torch.testing.assert_close(outputs[:, ::2], -outputs[:, 1::2])
    variances = torch.linalg.eigvalsh(patches.T.cov()).flip(0)
    expected = torch.diag(variances / (variances + 0.1 * variances.mean()))[:4, :4]
    torch.testing.assert_close(outputs[:, ::2].T.cov(), expected, atol=0.06, rtol=0)
    assert outputs.mean(0).abs().max() < 0.06

    identity = torch.nn.init.dirac_(torch.empty(8, 8, 3, 3))
    assert torch.equal(start["2.weight"][:8], identity)
    assert start["2.weight"][8:].count_nonzero() == 4 * 8 * 9


def test_mirror_takes_the_mean_score_of_both_views(schuss):
    layers, shape = (
        "mirror whiten(6,3) maxpool(2) relu conv(5,2) batchnorm gelu dense(2)",
        (2, 9, 8),
    )
    schuss("train", write_noise(schuss.folder, shape), "--model", layers, "--epochs", 2, "-o", "m")
    model = sequential(layers, shape).eval()
    model.load_state_dict(load_file(schuss.folder / "m"))
    images = np.random.default_rng(0).integers(0, 256, (24, *shape), dtype=np.uint8)
    x = torch.tensor(standardised(images))
    expected = ((model(x) + model(x.flip(3))) / 2).softmax(1).detach()
    table = schuss("predict", "m", "noise", "--probabilities").stdout.splitlines()
    np.testing.assert_allclose(np.loadtxt(table[1:], delimiter=",")[:, 1:], expected, atol=1e-5)


@pytest.mark.parametrize(
    "shape", [(1, 1, 40), (1, 5, 5), (1, 6, 6), (2, 11, 50), (3, 25, 24), (4, 97, 130), (120, 8, 8)]
)
@pytest.mark.parametrize("effort", [0.001, 1])
def test_any_shape_is_learnt(schuss, shape, effort):
    options = ("--effort", effort, "--epochs", 15)
    run = schuss.json("train", write_noise(schuss.folder, shape, 16), *options)
    assert run["train"]["loss"] < np.log(2)


def test_effort_and_epochs_set_the_size(schuss):
    def fit(*options):
        return schuss.json("train", write_noise(schuss.folder, (16, 16), 8), *options)

    usual, more, brief = fit(), fit("--effort", 4), fit("--epochs", 1)
    assert more["epochs"] == 2 * usual["epochs"]
    assert all(np.greater(widths(more), widths(usual)))
    assert brief["parameters"] < usual["parameters"] / 4
    assert fit("--epochs", 1, "--effort", 1)["model"] == usual["model"]
    assert fit("--epochs", 1, "--effort", 10)["model"].split()[1] == "relu"  # Not pooled.
    assert fit("--epochs", 50)["model"] == usual["model"]


@pytest.mark.parametrize("options", ["--batch-size 1 --epochs 3", "--batch-size full"])
def test_other_batch_sizes_learn(schuss, blobs, options):
    assert schuss.json("train", blobs, *options.split())["test"]["accuracy"] > 0.95


def test_blank_images_train(schuss):
    write_idx(schuss.folder / "blank", np.zeros((200, 8, 8), np.uint8), np.arange(200) % 4 // 3)
    assert schuss.json("train", "blank", "--epochs", 10)["train"]["accuracy"] == 0.75
