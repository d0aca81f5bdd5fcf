"""The labels of classifiers and regressors."""

import copy
import warnings
from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.class_weight import compute_class_weight

from schuss import _core
from schuss._data import Array, Data, as_vector, encode_classes, label_name, unmasked
from schuss._estimator import Callback, Estimator, weigh

AnyClassifier = TypeVar("AnyClassifier", bound="Classifier")
AnyRegressor = TypeVar("AnyRegressor", bound="Regressor")


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    classes_: Array

    def fit(
        self: AnyClassifier,
        X: Data,
        y: Any,
        sample_weight: Any = None,
        *,
        callbacks: Callback | Iterable[Callback] = (),
    ) -> AnyClassifier:
        """Trains a model. Each callback gets every `Epoch`, and may return True to end the fit."""
        self._fit(X, y, sample_weight, callbacks)
        return self

    def partial_fit(
        self: AnyClassifier, X: Data, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> AnyClassifier:
        """One pass over these rows. The first call names the `classes`. Later ones may add some."""
        known = self._known_classes()
        if known is None:
            if classes is None:
                raise _core.Error("classes must be passed on the first call to partial_fit.")
            classes = np.unique(classes)
        elif classes is not None and not set(np.ravel(classes).tolist()) >= self._places.keys():
            raise _core.Error(f"classes={classes} is not the same as before, which was {known}")
        elif not self.__sklearn_is_fitted__():
            classes = known
        elif classes is not None and len(classes := np.unique(classes)) > len(known):
            return self._gain_classes(X, y, classes, sample_weight)
        if self._partial_fit(X, y, sample_weight, classes) is None and known is None:
            self._keep_classes(classes)
        return self

    def _gain_classes(
        self: AnyClassifier, X: Data, y: Any, classes: Array, sample_weight: Any
    ) -> AnyClassifier:
        """It works on a copy, so that a call that fails changes nothing."""
        grown = copy.deepcopy(self)
        grown._keep_classes(classes)
        grown._state.set_classes([str(name) for name in classes.tolist()])
        if grown._partial_fit(X, y, sample_weight, None) is not None:
            self.__dict__.update(grown.__dict__)
        return self

    def predict(self, X: Data) -> Array:
        """Each row's class."""
        chosen = self._fitted().predictor().choices(self._features(X), self.n_jobs or 0)
        return self.classes_.take(chosen)

    def score(self, X: Data, y: Any, sample_weight: Any = None) -> float:
        """Accuracy, as in scikit-learn."""
        return float(
            super().score(X, _without_mask(y, "y"), _without_mask(sample_weight, "sample_weight"))
        )

    def _learn_labels(self, data: _core.Dataset, y: Any, weights: Any, classes: Any) -> Any:
        labels = targets_of(self, y)
        if classes is None:
            classes, codes = encode_classes(labels)
            check_classes(classes)
        else:
            codes = self._places_among(classes, labels)
        if len(classes) < 2:
            raise _core.Error("The number of classes has to be greater than one; got 1 class")
        data.set_labels(codes, [], label_name(y), classes.dtype.kind not in "fiu")
        weigh(data, weights)
        if getattr(self, "class_weight", None) is not None:
            factors = compute_class_weight(self.class_weight, classes=classes, y=labels)
            weigh(data, factors[codes] * (1 if weights is None else np.asarray(weights)))
        return classes

    def _places_among(self, classes: Array, labels: Array) -> Array:
        if classes is self._known_classes():
            places = self._places
        else:
            places = {label: place for place, label in enumerate(classes.tolist())}
        distinct, inverse = encode_classes(labels) if len(labels) > 200 else (labels, None)
        try:
            codes = np.array([places[label] for label in distinct.tolist()], np.intp)
        except KeyError as error:
            raise _core.Error(f"y has the label {error}, which is not among {classes}") from None
        return codes if inverse is None else codes[inverse]


class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    def fit(
        self: AnyRegressor,
        X: Data,
        y: Any,
        sample_weight: Any = None,
        *,
        callbacks: Callback | Iterable[Callback] = (),
    ) -> AnyRegressor:
        """Trains a model. Each callback gets every `Epoch`, and may return True to end the fit."""
        self._fit(X, y, sample_weight, callbacks)
        return self

    def partial_fit(self: AnyRegressor, X: Data, y: Any, sample_weight: Any = None) -> AnyRegressor:
        """One pass over these rows."""
        self._partial_fit(X, y, sample_weight, None)
        return self

    def predict(self, X: Data) -> Array:
        """Each row's predicted value."""
        return self._scores(X).ravel()

    def score(self, X: Data, y: Any, sample_weight: Any = None) -> float:
        """R², as in scikit-learn."""
        return float(
            super().score(X, _without_mask(y, "y"), _without_mask(sample_weight, "sample_weight"))
        )

    def _learn_labels(self, data: _core.Dataset, y: Any, weights: Any, classes: Any) -> None:
        targets = targets_of(self, y).astype(np.float64, copy=False)
        data.set_labels(targets, [], label_name(y), False)
        weigh(data, weights)


def targets_of(estimator: Estimator, y: Any) -> Array:
    if y is None:
        name = type(estimator).__name__
        raise _core.Error(f"{name} requires y to be passed, but the target y is None")
    values = y if type(y) is np.ndarray else unmasked(y)
    if values.ndim == 2 and values.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected."
        warnings.warn(message, DataConversionWarning, stacklevel=5)
        values = values.ravel()
    return as_vector(values, "y")


def _without_mask(values: Any, name: str) -> Any:
    """scikit-learn's metrics would take the filler under a mask for data."""
    if np.ma.isMaskedArray(values) and np.ma.is_masked(values):
        raise _core.Error(f"Input {name} has masked values, which count as NaN; drop those rows")
    return values


def check_classes(classes: Array) -> None:
    if classes.dtype.kind != "f":
        return
    if not np.isfinite(classes).all():
        raise _core.Error("Input y contains NaN or infinity; drop the rows that have no label")
    if (classes != np.floor(classes)).any():
        raise _core.Error("Unknown label type: continuous. A regressor predicts such numbers.")
