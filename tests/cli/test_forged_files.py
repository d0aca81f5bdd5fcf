"""Files that no checksum gives away, and that hold what schuss would never write."""

import json
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file

STORED = Path(__file__).resolve().parents[1] / "stored" / "1"


def contents(path):
    with safe_open(path, "np") as file:
        names = file.keys()
        metadata = file.metadata()
        del metadata["schuss.checksum"]
        return {name: file.get_tensor(name) for name in names}, metadata


def forge_state(source, target, **values):
    tensors, metadata = contents(source)
    for name, value in values.items():
        tensors[name].view(value.dtype)[:] = value
    save_file(tensors, target, metadata)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("stopped_by", np.int32(11)),
        ("history_points", np.uint64(2**40)),
        ("best_epoch", np.uint64(1)),
        ("rate", np.float64("nan")),
        ("seconds", np.float64("nan")),
        ("seconds", np.float64(1e300)),
    ],
)
def test_a_checkpoint_with_an_impossible_state(schuss, tmp_path, name, value):
    forge_state(STORED / "mlp.checkpoint", tmp_path / "state", **{name: value})
    message = schuss.error("train", STORED / "table.csv", "--resume", "state", "--epochs", 3)
    assert "state is damaged" in message


@pytest.mark.parametrize(
    ("file", "key", "command"),
    [
        ("mlp.safetensors", "schuss.format", ("info",)),
        ("mlp.checkpoint", "schuss.checkpoint", ("train", STORED / "table.csv", "--resume")),
    ],
)
def test_a_file_of_a_later_format_is_refused(schuss, tmp_path, file, key, command):
    tensors, metadata = contents(STORED / file)
    save_file(tensors, tmp_path / "later", metadata | {key: "3"})
    assert "needs a newer schuss" in schuss.error(*command, "later")


@pytest.mark.parametrize("spec", ["dense(4)", "adaline"])
def test_a_tagger_that_names_another_model(schuss, tmp_path, spec):
    tensors, metadata = contents(STORED / "crf.safetensors")
    weights = tensors["features.weight"].T.copy()
    prefix = "0." if spec == "dense(4)" else ""
    forged = {f"{prefix}weight": weights, f"{prefix}bias": weights[:, 0].copy()}
    forged["vocabulary"] = tensors["vocabulary"]
    save_file(forged, tmp_path / "model", metadata | {"schuss.model": spec})
    assert "cannot tag sentences" in schuss.error("predict", "model", STORED / "sentences.conll")


def test_a_run_resumes_with_a_model_that_is_no_longer_the_default(schuss, tmp_path):
    """As if an earlier release had chosen a network for these words."""
    (tmp_path / "rows").write_text("".join(f"{i % 3} {i + 1}:1 2000:1\n" for i in range(30)))
    command = ("train", "rows", "--schedule", "constant", "--epochs")
    assert schuss.json(*command, 2)["model"] == "sparse-linear"
    schuss(*command, 2, "--model", "mlp", "--checkpoint", "named")
    tensors, metadata = contents(tmp_path / "named")
    asked = json.loads(metadata["schuss.asked"])
    del asked["model"]
    save_file(tensors, tmp_path / "state", metadata | {"schuss.asked": json.dumps(asked)})
    assert (
        schuss.json(*command, 4, "--resume", "state")["train"]
        == (schuss.json(*command, 4, "--model", "mlp")["train"])
    )


def test_a_resumed_run_refuses_a_new_class_in_a_row_that_it_has_no_fingerprint_of(schuss, tmp_path):
    lines = [f"{i},{'ab'[i % 2]}\n" for i in range(20)]
    options = ("--model", "dense(2)", "--schedule", "constant", "--epochs", 1)
    schuss("train", "-", *options, "--checkpoint", "state", input="x,y\n" + "".join(lines))
    tensors, metadata = contents(tmp_path / "state")
    del metadata["schuss.data"]  # As for a run that streamed.
    save_file(tensors, tmp_path / "state", metadata)
    lines[10] = "10,c\n"
    resume = ("train", "-", "--resume", "state", "--epochs", 2)
    assert "without a class" in schuss.error(*resume, input="x,y\n" + "".join(lines))


@pytest.mark.parametrize("run", [[-3e38, 1], [1, 10**6], [1]])
def test_counts_that_do_not_fit_the_terms(schuss, tmp_path, run):
    tensors, metadata = contents(STORED.parent / "2" / "two-texts.safetensors")
    learnt = json.loads(metadata["schuss.preprocessing"])
    next(one for one in learnt["features"]["columns"] if "counts" in one)["counts"][0] = run
    save_file(tensors, tmp_path / "model", metadata | {"schuss.preprocessing": json.dumps(learnt)})
    assert "damaged" in schuss.error("info", "model")
