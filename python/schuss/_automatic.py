"""`schuss train` as scikit-learn estimators."""

import math
import numbers
import warnings
from typing import Any, ClassVar, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if

from schuss._core import Error, Notice, UsageError
from schuss._data import (
    Array,
    Data,
    NamedValues,
    column_names,
    is_path,
    is_table,
    label_name,
    names_network,
    picture_paths,
)
from schuss._estimator import shape_of
from schuss._explanation import Explanation
from schuss._label_sets import in_columns, indicator_columns, label_lists, lists_of
from schuss._model import Model, Path, check_top, likeliest, train
from schuss._records import as_table, from_arrow
from schuss._supervised import check_classes, targets_of

Self = TypeVar("Self", bound="_Automatic")

_WITHOUT_PROBABILITIES = ("svm", "squared-hinge", "modified-huber", "perceptron", "adaline")
_NEVER = -100.0  # The log-odds of a label that no training row had.


class _Automatic(BaseEstimator):  # type: ignore[misc]
    _task: ClassVar[str]
    _advice_on_matrix = "list a regressor's targets in label"
    model_: Model
    pretrained: str | None = None  # For an estimator that was pickled without one.

    def __init__(
        self,
        *,
        effort: float = 1,
        model: str | None = None,
        pretrained: str | None = None,
        label: str | list[str] | None = None,
        ignore: list[str] | None = None,
        numeric: list[str] | None = None,
        categorical: list[str] | None = None,
        text: list[str] | None = None,
        options: dict[str, Any] | None = None,
        warm_start: bool = False,
        random_state: Any = 1,
        n_jobs: int | None = None,
    ) -> None:
        self.effort = effort
        self.model = model
        self.pretrained = pretrained
        self.label = label
        self.ignore = ignore
        self.numeric = numeric
        self.categorical = categorical
        self.text = text
        self.options = options
        self.warm_start = warm_start
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self: Self, X: Data, y: Any = None, sample_weight: Any = None) -> Self:
        """Trains a model. A fit that fails leaves the estimator as it was.

        Parameters
        ----------
        X : path, frame, array, sparse matrix, dict of columns, or list
            A list has dicts, strings or paths of images.
        y : array, optional
            The labels, unless X has them. For multi-label classification, a list for each row, or
            an indicator matrix.
        sample_weight : array, optional
            Each row's weight in the loss.
        """
        X = from_arrow(X)
        paths = picture_paths(X, expected=names_network(self.pretrained))
        X = paths or as_table(X)
        lists, columns_of_y = self._label_sets(y)
        if lists is not None:
            y = NamedValues(label_name(y), lists)
        elif y is not None or not (is_path(X) or self.label):
            y = NamedValues(label_name(y), self._checked_labels(self._targets(y)))
        warm = self.warm_start and hasattr(self, "model_")
        options = self._options(warm, has_y=y is not None)
        self.model_ = train(X, y, sample_weight=sample_weight, threads=self.n_jobs or 0, **options)
        self.summary_ = self.model_.summary_
        self._note_labels(None if y is None or lists is not None else y.values, warm, columns_of_y)
        known = list(getattr(self, "feature_names_in_", ())) if warm else []
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        if columns := column_names(X):
            if set(known) <= set(columns):  # Arrays match the model's order, with new columns last.
                columns = list(dict.fromkeys([*known, *columns]))
            self.feature_names_in_ = np.array(
                [one for one in columns if one not in np.atleast_1d(self.label or [])], object
            )
            self.n_features_in_ = len(self.feature_names_in_)
        elif not is_path(X) and not paths:
            self.n_features_in_ = shape_of(X)[1]
        return self

    def save(self, path: Path) -> None:
        """Writes a model file, for `schuss.load` and the command line."""
        self._fitted().save(path)

    def export_onnx(self, path: Path) -> None:
        """Writes the model, with its preprocessing, as `schuss export` does."""
        self._fitted().export_onnx(path)

    def explain(self, X: Data) -> Explanation:
        """What each column adds to each row's score. See `Model.explain`."""
        return self._model_for(X).explain(X)

    def importance(self, X: Data) -> dict[str, float]:
        """Each column's mean absolute contribution, largest first. See `Model.importance`."""
        return self._model_for(X).importance(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    def _options(self, warm: bool, has_y: bool) -> dict[str, Any]:
        names = ("effort", "model", "label", "ignore", "numeric", "categorical", "text")
        options = {name: getattr(self, name) for name in names} | {"seed": self._draw_seed()}
        options |= (
            {"init": self.model_} if warm else {"task": self._task, "pretrained": self.pretrained}
        )
        options |= self.options or {}
        if warm:  # The model keeps its layers.
            options |= {"pretrained": None, "fine_tune": None}
        if "threads" in options:
            raise UsageError("give n_jobs, not threads")
        if has_y and self.label:  # As from cross_val_score, which needs a y.
            options["ignore"] = [*np.atleast_1d(options.pop("label")), *(self.ignore or ())]
        rule = str(options.get("threshold", ""))
        holds_out = options.get("validation") or options.get("folds")
        if warm and (rule == "f1" or "=" in rule) and not holds_out:
            del options["threshold"]
            message = f"a warm start keeps the threshold; to choose it by {rule}, give validation"
            warnings.warn(message, Notice, stacklevel=3)
        return options

    def _targets(self, y: Any) -> Array:
        if len(shape := getattr(y, "shape", ())) == 2 and math.prod(shape[1:]) > 1:
            raise Error(f"y should be a 1d array, not {shape}; {self._advice_on_matrix}")
        return targets_of(self, y)

    def _label_sets(self, y: Any) -> tuple[Array | None, Array | None]:
        """If rows have several labels: a list for each, and the columns of an indicator matrix."""
        return None, None

    def _checked_labels(self, labels: Array) -> Array:
        return labels

    def _note_labels(self, labels: Array | None, warm: bool, columns: Array | None) -> None:
        pass

    def _draw_seed(self) -> int:
        if isinstance(self.random_state, numbers.Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def _fitted(self) -> Model:
        if not hasattr(self, "model_"):
            name = type(self).__name__
            raise NotFittedError(f"This {name} instance is not fitted yet. Call 'fit' first.")
        self.model_.threads = self.n_jobs or 0
        return self.model_

    def _model_for(self, X: Data) -> Model:
        """Columns without names must be as many as in training."""
        model, shape = self._fitted(), tuple(getattr(X, "shape", ()))
        expected = getattr(self, "n_features_in_", None)
        if len(shape) == 2 and expected not in (None, shape[1]) and not is_table(X):
            raise Error(
                f"X has {shape[1]} features, but {type(self).__name__} is expecting {expected} "
                "features as input."
            )
        return model


class Classifier(ClassifierMixin, _Automatic):  # type: ignore[misc]
    """The classifier that `schuss train` gives. It needs no preprocessing and no tuning.

    Parameters
    ----------
    effort : float, default=1
        Multiplies the work. 0.1 suits a first look, and 4 a final model.
    model : str, optional
        Such as "logistic", "least-squares" or "mlp". By default it follows from the data.
    pretrained : str, optional
        For photographs: "resnet18", "resnet34", "resnet50" or a file. `model` is then the head.
    label : str or list of str, optional
        The column of X that has the labels, in place of y. In a file it is the last by default.
        A regressor may have several.
    ignore : list of str, optional
        Columns to leave out.
    numeric, categorical, text : list of str, optional
        Columns to take as that kind. By default their values decide.
    options : dict, optional
        Any other options of `schuss train`, as in {"class_weights": "balanced", "group": "shop"}.
    warm_start : bool, default=False
        Whether `fit` goes on from the last fit, and takes in new columns, categories and classes.
    random_state : int or RandomState, default=1
        The same seed and data give the same model. None draws a seed from NumPy.
    n_jobs : int, optional
        Threads. None is every core. The model does not depend on it.

    Attributes
    ----------
    model_ : Model
        The trained model, which has `explain`, `evaluate`, `report` and `info`.
    summary_ : dict
        What `schuss train --json` prints.
    n_features_in_ : int
        The number of X's columns.
    feature_names_in_ : ndarray of str
        X's columns, unless X was a path.
    classes_ : ndarray
        The labels, in order. Those of an indicator matrix are its columns' names or numbers.

    Examples
    --------
    >>> rows = [{"age": age, "plan": "AB"[age % 2]} for age in range(20, 60)] * 3
    >>> model = Classifier().fit(rows, ["old" if row["age"] > 40 else "young" for row in rows])
    >>> model.predict({"age": 25, "plan": "A"}).tolist()
    ['young']
    """

    _task = "classification"
    _advice_on_matrix = "for several labels to a row, give lists, or a matrix of only 0 and 1"
    _has_columns = False  # Whether y was an indicator matrix.
    classes_: Array

    def score(self, X: Data, y: Any = None, sample_weight: Any = None) -> float:
        """Accuracy or, with several labels to a row, micro F1. Without `y`, X has the labels."""
        if self._fitted().multi_label:
            if self._has_columns and indicator_columns(y) is not None:
                y = lists_of(y, self.classes_)
            return float(self._model_for(X).evaluate(X, y, sample_weight)["micro_f1"])
        if y is None:
            return self._fitted().score(X)
        return float(super().score(X, y, sample_weight))

    def predict(self, X: Data) -> Array:
        """Each row's class. Several labels come as y had them: in lists, or in a matrix."""
        model = self._model_for(X)
        if not model.multi_label:
            return self.classes_.take(model._choices(X))
        indicators = self._as_in_y(model._indicators(X))
        return indicators.astype(int) if self._has_columns else lists_of(indicators, self.classes_)

    @available_if(lambda self: self.model not in _WITHOUT_PROBABILITIES)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Data) -> Array:
        """Probabilities, with a column for each of `classes_`."""
        shares = self._model_for(X).predict_proba(X).astype(np.float64)
        if self.model_.multi_label:
            return self._as_in_y(shares)
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def predict_top(self, X: Data, k: int) -> tuple[Array, Array]:
        """Each row's `k` likeliest classes, and their probabilities, as two matrices."""
        check_top(self._fitted(), k)
        return likeliest(self.predict_proba(X), self.classes_, k)

    def decision_function(self, X: Data) -> Array:
        """A score for each class. Two classes share one, which is for the second."""
        return self._as_in_y(self._model_for(X).decision_function(X), _NEVER)

    def _as_in_y(self, values: Array, filler: float = 0) -> Array:
        if not self._has_columns:
            return values
        return in_columns(values, self.model_._predictor.classes, self.classes_, filler)

    def _label_sets(self, y: Any) -> tuple[Array | None, Array | None]:
        is_column_vector = isinstance(y, list) and all(
            isinstance(row, list) and len(row) == 1 for row in y
        )
        return (None, None) if is_column_vector else (label_lists(y), indicator_columns(y))

    def _checked_labels(self, labels: Array) -> Array:
        check_classes(labels[labels == labels] if labels.dtype.kind == "f" else labels)
        return labels

    def _note_labels(self, labels: Array | None, warm: bool, columns: Array | None) -> None:
        """The model has its classes as text. These have the type that y had."""
        self._has_columns = columns is not None
        classes = self.model_.classes_ if columns is None else columns
        if labels is not None and labels.dtype.kind in "biuf":
            classes = classes.astype(
                np.result_type(labels.dtype, self.classes_.dtype) if warm else labels.dtype
            )
        elif labels is not None and any(isinstance(label, str) for label in labels):
            given = [*(self.classes_ if warm else ()), *dict.fromkeys(labels.tolist())]
            spellings = {str(label).strip(): label for label in reversed(given)}
            names = [spellings.get(name, name) for name in self.model_._predictor.classes]
            classes = np.array(names, object if labels.dtype == object else None)
        self.classes_ = classes


class Regressor(RegressorMixin, _Automatic):  # type: ignore[misc]
    """The regressor that `schuss train` gives. It needs no preprocessing and no tuning.

    It has the parameters and attributes of `Classifier`, apart from `classes_`.

    Examples
    --------
    >>> houses = {"rooms": [1 + i % 5 for i in range(100)], "town": ["Oslo", "Bern"] * 50}
    >>> model = Regressor().fit(houses, [100 * rooms for rooms in houses["rooms"]])
    >>> round(float(model.predict({"rooms": 3, "town": "Bern"})[0]), -2)
    300.0
    """

    _task = "regression"

    def score(self, X: Data, y: Any = None, sample_weight: Any = None) -> float:
        """R². Without `y`, X has the labels."""
        if y is None:
            return self._fitted().score(X)
        return float(super().score(X, y, sample_weight))

    def predict(self, X: Data) -> Array:
        """Each row's predicted value."""
        return self._model_for(X).predict(X)

    def predict_quantiles(self, X: Data) -> Array:
        """A column for each level of `options={"quantiles": [0.1, 0.9]}`."""
        return self._model_for(X).predict_quantiles(X)
