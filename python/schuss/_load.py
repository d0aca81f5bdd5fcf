"""Opens a model file as the class that suits it."""

import os
from typing import Any

from schuss import _core
from schuss._detector import Detector
from schuss._model import Model, Path


def load(path: Path) -> Any:
    """Opens any model file, as a `Model`, a `CRF` or a `Detector`."""
    os.stat(path)  # So that a missing file raises FileNotFoundError.
    if "schuss.detector" in _core.read_metadata(os.fspath(path)):
        return Detector.load(path)
    predictor = _core.Predictor(os.fspath(path))
    if predictor.spec != "crf":
        return Model(predictor)
    from schuss._crf import CRF  # It imports scikit-learn, which takes a second.

    return CRF()._adopt(predictor)
