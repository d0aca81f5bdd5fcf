"""Files that no checksum gives away, and that hold what schuss would never write."""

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


@pytest.mark.parametrize("spec", ["dense(4)", "adaline"])
def test_a_tagger_that_names_another_model(schuss, tmp_path, spec):
    tensors, metadata = contents(STORED / "crf.safetensors")
    weights = tensors["features.weight"].T.copy()
    prefix = "0." if spec == "dense(4)" else ""
    forged = {f"{prefix}weight": weights, f"{prefix}bias": weights[:, 0].copy()}
    forged["vocabulary"] = tensors["vocabulary"]
    save_file(forged, tmp_path / "model", metadata | {"schuss.model": spec})
    assert "cannot tag sentences" in schuss.error("predict", "model", STORED / "sentences.conll")
