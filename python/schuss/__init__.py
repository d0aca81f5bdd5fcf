"""Stochastic gradient descent, fast, on ordinary CPUs.

Each name is imported when it is first used, so `import schuss` loads nothing heavy.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from schuss import kinetics as kinetics
    from schuss._audit import audit as audit
    from schuss._automatic import Classifier as Classifier
    from schuss._automatic import Regressor as Regressor
    from schuss._clusters import MiniBatchKMeans as MiniBatchKMeans
    from schuss._core import Error as Error
    from schuss._core import Notice as Notice
    from schuss._core import UsageError as UsageError
    from schuss._crf import CRF as CRF
    from schuss._detector import Detector as Detector
    from schuss._estimator import Epoch as Epoch
    from schuss._explanation import Explanation as Explanation
    from schuss._linear import SGDClassifier as SGDClassifier
    from schuss._linear import SGDRegressor as SGDRegressor
    from schuss._load import load as load
    from schuss._model import Model as Model
    from schuss._model import train as train
    from schuss._networks import MLPClassifier as MLPClassifier
    from schuss._networks import MLPRegressor as MLPRegressor
    from schuss._networks import NetClassifier as NetClassifier
    from schuss._objective import check_gradient as check_gradient
    from schuss._objective import minimize as minimize
    from schuss._study import Study as Study
    from schuss._study import study as study

# The module that has each public name. A name that is its own module's stands for that module.
_HOMES = {
    "CRF": "_crf",
    "Classifier": "_automatic",
    "Detector": "_detector",
    "Epoch": "_estimator",
    "Error": "_core",
    "Explanation": "_explanation",
    "MLPClassifier": "_networks",
    "MLPRegressor": "_networks",
    "MiniBatchKMeans": "_clusters",
    "Model": "_model",
    "NetClassifier": "_networks",
    "Notice": "_core",
    "Regressor": "_automatic",
    "SGDClassifier": "_linear",
    "SGDRegressor": "_linear",
    "Study": "_study",
    "UsageError": "_core",
    "kinetics": "kinetics",
    "audit": "_audit",
    "check_gradient": "_objective",
    "load": "_load",
    "minimize": "_objective",
    "study": "_study",
    "train": "_model",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("schuss._core").version
    if name not in _HOMES:
        raise AttributeError(f"module 'schuss' has no attribute {name!r}")
    module = importlib.import_module(f"schuss.{_HOMES[name]}")
    globals()[name] = module if name == _HOMES[name] else getattr(module, name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
