"""Each failure gives a clear message, and leaves existing files whole."""

import gzip
import resource
import struct

import numpy as np
import pytest
from safetensors.numpy import save_file

from benchmarks.images import encode_idx

IMAGES = "train-images-idx3-ubyte"


@pytest.fixture
def refusal(schuss, blobs):
    """The message of a `train` that fails, once it is known to have harmed nothing."""
    (schuss.folder / "model").write_text("precious")

    def run(*options, **settings):
        before = sorted(schuss.folder.iterdir())
        message = schuss.error("train", blobs, "-o", "model", *options, **settings)
        assert (schuss.folder / "model").read_text() == "precious"
        assert sorted(schuss.folder.iterdir()) == before
        return message

    return run


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("length", [0, 3, 10, 1000])
def test_truncated_images(refusal, blobs, pack, length):
    (blobs / IMAGES).write_bytes(pack((blobs / IMAGES).read_bytes()[:length]))
    assert IMAGES in refusal()


def test_truncated_gzip(refusal, blobs):
    (blobs / IMAGES).write_bytes(gzip.compress((blobs / IMAGES).read_bytes())[:-100])
    assert IMAGES in refusal()


def test_fewer_labels_than_images(refusal, blobs):
    (blobs / "train-labels-idx1-ubyte").write_bytes(encode_idx(np.arange(299, dtype=np.uint8) % 3))
    message = refusal()
    assert "299" in message
    assert "300" in message


@pytest.mark.parametrize("labels", ["y\nnan\nnull\n", "nan\nnull\n"])
def test_a_file_of_labels_that_are_all_missing(schuss, labels):
    np.save(schuss.folder / "rows.npy", np.eye(2))
    (schuss.folder / "labels.txt").write_text(labels)
    assert "labels.txt has no labels" in schuss.error("train", "rows.npy", "--labels", "labels.txt")


def test_test_images_of_another_shape(refusal, blobs):
    (blobs / "t10k-images-idx3-ubyte").write_bytes(encode_idx(np.zeros((60, 5, 9, 9), np.uint8)))
    assert "t10k" in refusal()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_header_that_claims_terabytes(refusal, blobs, pack):
    header = struct.pack(">4I", 0x803, 2_000_000_000, 1000, 1000)
    (blobs / IMAGES).write_bytes(pack(header + bytes(100)))
    assert IMAGES in refusal()


@pytest.mark.parametrize(
    ("layers", "culprit"),
    [
        ("conv(4,13) dense(3)", "conv(4,13)"),
        ("maxpool(4) maxpool(4) dense(3)", "maxpool(4)"),
        ("dense(2)", "end it with dense(3)"),
        ("dense(60000000) dense(3)", "parameters"),
    ],
)
def test_layers_that_do_not_fit(refusal, layers, culprit):
    assert culprit in refusal("--model", layers)


@pytest.mark.parametrize("batch", [1, 64, "full"])
def test_a_rate_of_a_million(refusal, batch):
    message = refusal("--optimizer", "sgd", "--lr", "1e6", "--batch-size", batch)
    assert "diverged at update" in message
    assert "--lr" in message


def test_a_full_disk(refusal):
    message = refusal(file_limit=2000)
    assert "model" in message
    assert "too large" in message


def test_full_standard_output(schuss, blobs):
    schuss("train", blobs, "--epochs", 1, "-o", "model")
    with open("/dev/full", "w") as full:
        assert "No space left" in schuss.error("predict", "model", blobs, stdout=full)


def test_the_output_may_not_be_the_data(schuss):
    (schuss.folder / "rows.csv").write_text("x,y\n1,a\n2,b\n")
    assert "rows.csv" in schuss.error("train", "rows.csv", "-o", "rows.csv", status=2)
    assert (schuss.folder / "rows.csv").read_text() == "x,y\n1,a\n2,b\n"


@pytest.mark.parametrize(
    "options", ["--lr -1", "--lr fast", "--batch-size 0", "--optimizer best", "--learning-rate 1"]
)
def test_wrong_usage(refusal, options):
    assert options.split()[0] in refusal(*options.split(), status=2)


def test_any_damage_to_a_model_file_is_found(schuss, blobs):
    schuss("train", blobs, "--model", "dense(3)", "--epochs", 1, "-o", "model")
    whole = (schuss.folder / "model").read_bytes()
    places = range(0, len(whole), len(whole) // 25)
    cut = [whole[:i] for i in places]
    flipped = [whole[:i] + bytes([whole[i] ^ 1]) + whole[i + 1 :] for i in places]
    for damaged in cut + flipped:
        (schuss.folder / "broken").write_bytes(damaged)
        assert "broken" in schuss.error("eval", "broken", blobs)


def test_more_features_than_a_model_can_hold(schuss):
    """Weights from elsewhere have a place for each index, whether it occurs or not."""
    save_file({"bias": np.zeros(1, np.float32)}, schuss.folder / "start")
    for index, message in ((200_000_000, "--scale none"), (2_000_000_000, "limit of 268,435,456")):
        (schuss.folder / "wide.svm").write_text(f"1 1:3 {index}:4\n-1 2:5\n")
        assert message in schuss.error("train", "wide.svm", "--init", "start")


def test_a_run_makes_do_with_the_threads_that_the_system_allows(schuss, blobs):
    def leave_room_for_two_stacks():
        resource.setrlimit(resource.RLIMIT_STACK, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))

    command = "train", blobs, "--epochs", 1, "--threads", 8
    schuss(*command, "-o", "many")
    schuss(*command, "-o", "few", preexec_fn=leave_room_for_two_stacks)
    assert (schuss.folder / "few").read_bytes() == (schuss.folder / "many").read_bytes()
