"""Trained models, as the command line knows them."""

import os
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias

import numpy as np

from schuss import _core
from schuss._columns import csv_path, take_training_data
from schuss._data import (
    Array,
    Data,
    Features,
    column_names,
    features_of,
    is_frame,
    is_path,
    is_table,
    picture_paths,
    stacked,
    table_of,
    whole,
    with_labels,
)
from schuss._explanation import Explanation, explanation_of
from schuss._label_sets import lists_of
from schuss._page import Page
from schuss._records import as_table, from_arrow

Path: TypeAlias = str | os.PathLike[str]


class Model:
    """A model with its weights and its preprocessing. `load` and `train` give one.

    Its methods take X and y in any form that `train` takes.

    Attributes
    ----------
    summary_ : dict
        What `schuss train --json` prints. A model from `load` does not have it.
    threads : int
        The threads for prediction. 0 is every core.
    """

    summary_: dict[str, Any]

    def __init__(self, predictor: _core.Predictor, threads: int = 0) -> None:
        self._predictor = predictor
        self.threads = threads

    def __repr__(self) -> str:
        return f"<schuss.Model: {self._predictor.spec}>"

    @cached_property
    def task(self) -> str:
        """One of "classification", "regression" and "clustering"."""
        return str(self._labels["task"])

    @cached_property
    def classes_(self) -> Array:
        """The class labels: numbers or booleans if all are written so, and otherwise text."""
        if self.task != "classification":
            raise AttributeError(f"a model for {self.task} has no classes_")
        names = self._predictor.classes
        if [name.lower() for name in names] == ["false", "true"]:
            return np.array([False, True])
        try:
            whole = all(name.lstrip("-").isdigit() for name in names)
            numbers = [int(name) if whole else float(name) for name in names]
        except ValueError:
            return np.array(names)
        written = [str(number).removesuffix(".0") for number in numbers]
        return np.array(numbers if written == [n.removesuffix(".0") for n in names] else names)

    @cached_property
    def multi_label(self) -> bool:
        """Whether a row may have any number of the classes."""
        return "least_labels" in self._labels

    @cached_property
    def quantiles_(self) -> Array:
        """The levels that `predict_quantiles` gives, rising. Empty if there are none."""
        return np.array(self._regression.get("quantiles", []), float)

    def predict(self, X: Data) -> Array:
        """Each row's class, value or cluster. Several targets have a column each.

        A `multi_label` model gives a list for each row, in the order of `classes_`.
        """
        if self.multi_label:
            return lists_of(self._indicators(X), self.classes_)
        if self.task == "regression":
            return self.decision_function(X)
        chosen = self._choices(X)
        return chosen if self.task == "clustering" else self.classes_.take(chosen)

    def predict_top(self, X: Data, k: int) -> tuple[Array, Array]:
        """Each row's `k` likeliest classes, and their probabilities, as two matrices."""
        check_top(self, k)
        return likeliest(self.predict_proba(X), self.classes_, k)

    def predict_quantiles(self, X: Data) -> Array:
        """A column for each of `quantiles_`, or with several targets (rows, targets, quantiles)."""
        if len(self.quantiles_) == 0:
            raise _core.UsageError("this model gives no quantiles; train it with quantiles=[...]")
        scores = self._predictor.double_scores(self._features(X), self.threads)
        quantiles = scores[:, self._target_count :]
        if self._target_count == 1:
            return quantiles
        return quantiles.reshape(len(scores), self._target_count, len(self.quantiles_))

    def predict_proba(self, X: Data) -> Array:
        """Probabilities, with a column for each of `classes_`."""
        _core.warn_of_calibration(self._predictor)
        return self._predictor.probabilities(self._features(X), self.threads)

    def decision_function(self, X: Data) -> Array:
        """A score for each class or cluster. Two classes share one, which is for the second."""
        features = self._features(X)
        if self.task == "regression":
            values = self._predictor.double_scores(features, self.threads)[:, : self._target_count]
            return values.ravel() if self._target_count == 1 else values
        scores = self._predictor.scores(features, self.threads)
        if self.task == "classification" and scores.shape[1] == 2 and not self.multi_label:
            return np.diff(scores).ravel()
        return scores

    def evaluate(
        self, X: Data, y: Any = None, sample_weight: Any = None, *, top: int | None = None
    ) -> dict[str, Any]:
        """What `schuss eval --json` prints. Without `y`, a frame has the labels in a column.

        `top` is the k of the precision and recall at k.
        """
        if top is not None:
            check_top(self, top)
        return self._predictor.evaluate(self._labelled(X, y, sample_weight), self.threads, top)

    def report(self, X: Data, y: Any = None, sample_weight: Any = None) -> Page:
        """The page of `schuss eval --report`. A notebook shows it, and its `save` writes it.

        Examples
        --------
        >>> model.report(held_out).save("report.html")  # doctest: +SKIP
        """
        return Page(
            _core.report(self._predictor, self._labelled(X, y, sample_weight), self.threads)
        )

    def info(self) -> dict[str, Any]:
        """What `schuss info --json` prints: the model, its tensors and its preprocessing."""
        return _core.info(self._predictor)

    def explain(self, X: Data, *, permutations: int | None = None) -> Explanation:
        """Splits each row's prediction into a baseline and a contribution from each column.

        A classifier's contributions are in log-odds, or in its score if it has none.
        `permutations` is the number of orders of the columns to sample. More give more exact
        Shapley values, and a linear model needs none.

        Examples
        --------
        >>> why = model.explain(customers)  # doctest: +SKIP
        >>> why.to_frame().abs().idxmax(axis=1)  # Each row's main reason.  # doctest: +SKIP
        """
        data, options = whole(self._features(X), self.threads), {"permutations": permutations}
        found = _core.explain(self._predictor, data, options, self.threads)
        return replace(
            explanation_of(self._predictor, found), index=X.index if is_frame(X) else None
        )

    def importance(
        self, X: Data, *, rows: int = 10_000, permutations: int | None = None
    ) -> dict[str, float]:
        """Each column's mean absolute contribution, largest first, as `schuss explain` gives it.

        It takes a random sample of at most `rows`.
        """
        if rows < 1:
            raise _core.UsageError(f"rows must be 1 or more, not {rows}")
        data, options = whole(self._features(X), self.threads), {"permutations": permutations}
        found = _core.importance(self._predictor, data, rows, options, self.threads)
        return dict(found["importance"])

    @property
    def threshold(self) -> float | None:
        """The probability from which the positive class is predicted, if one was chosen."""
        return _core.threshold(self._predictor)

    def with_threshold(
        self, rule: float | str, X: Data | None = None, y: Any = None, *, positive: Any = None
    ) -> "Model":
        """A copy that predicts the `positive` one of two classes from a threshold up.

        `rule` is a probability, or a goal that is met on the held-out rows `X` and `y`: "f1",
        "recall=0.8", "precision=0.9", or "cost=5" if a miss costs five false positives. A
        `multi_label` model takes a probability, for each of its labels.

        Examples
        --------
        >>> model.with_threshold("recall=0.8", held_out).save("tuned.safetensors")  # doctest: +SKIP
        """
        options = {"threshold": rule, "positive": None if positive is None else str(positive)}
        data = None if X is None else self._labelled(X, y)
        return Model(
            _core.with_decision(self._predictor, options, data, self.threads), self.threads
        )

    def score(self, X: Data, y: Any = None) -> float:
        """Accuracy, R², or minus the sum of squared distances, as in scikit-learn.

        With several labels to a row, it is the micro F1.
        """
        figures = self.evaluate(X, y)
        if self.multi_label:
            return float(figures["micro_f1"])
        if self.task == "clustering":
            return float(-figures["inertia"] * figures["rows"])
        return float(figures["r2" if self.task == "regression" else "accuracy"])

    def tensors(self) -> dict[str, Array]:
        """Copies of the weights, under the names and shapes that the model's file has."""
        return self._predictor.tensors()

    def save(self, path: Path) -> None:
        """Writes a model file, which the command line reads too. It replaces `path` atomically."""
        self._predictor.save(os.fspath(path))

    def export_onnx(self, path: Path) -> None:
        """Writes the model, with its preprocessing, as `schuss export` does."""
        self._predictor.export_onnx(os.fspath(path))

    @cached_property
    def _labels(self) -> dict[str, Any]:
        return dict(self._predictor.preprocessing()["labels"])

    @cached_property
    def _regression(self) -> dict[str, Any]:
        return dict(self._predictor.preprocessing().get("regression", {}))

    @cached_property
    def _target_count(self) -> int:
        return 1 + len(self._regression.get("other_targets", []))

    @cached_property
    def _column_kinds(self) -> dict[str, str]:
        """Of the columns that the model uses."""
        columns = self._predictor.preprocessing()["features"].get("columns")
        listed = columns if isinstance(columns, list) else []
        return {one["name"]: one["kind"] for one in listed if one["kind"] != "left out"}

    @cached_property
    def _text_columns(self) -> set[str]:
        """Those that the model takes as categories or as free text."""
        return {name for name, kind in self._column_kinds.items() if kind in ("category", "text")}

    def _table(self, X: Data) -> _core.Dataset:
        return table_of(X, _core.ColumnUse.AUTO, self._text_columns, label=self._labels["name"])

    def _labelled(self, X: Data, y: Any, sample_weight: Any = None) -> _core.Dataset:
        if is_path(X):
            if y is not None or sample_weight is not None:
                raise _core.UsageError("X is a path, so its file must have the labels and weights")
            return self._file(X, scored=True)
        if self._image_shape is None and is_table(X := as_table(X, self._only_text_column)):
            return self._predictor.read_frame(with_labels(self._table(X), y, sample_weight), True)
        return with_labels(whole(self._features(X), self.threads), y, sample_weight)

    def _features(self, X: Data) -> Features:
        if is_path(X):
            return self._file(X, scored=False)
        if self._image_shape is not None:
            if paths := picture_paths(X, expected=True):
                return _core.read_for(paths, self._predictor, False, self.threads)
            if not is_table(X):
                return self._images(X if hasattr(X, "shape") else stacked(X))
        X = as_table(X.to_dict() if self._is_row(X) else X, self._only_text_column)
        if type(X) is not np.ndarray and is_table(X):
            return self._predictor.read_frame(self._table(X), False)
        return features_of(X, self.threads)

    def _is_row(self, X: Data) -> bool:
        """For a model of several columns, a Series that has their names is a row of a frame."""
        if not hasattr(X, "iloc") or X.ndim != 1 or len(self._column_kinds) < 2:
            return False
        return all(name in X.index for name in self._column_kinds)

    @cached_property
    def _image_shape(self) -> tuple[int, int, int] | None:
        images = self._predictor.preprocessing()["layout"].get("images")
        return (images["channels"], images["height"], images["width"]) if images else None

    def _images(self, X: Data) -> Features:
        """The model's own shape says which end has the channels."""
        if not (shape := np.shape(X)[1:]):
            raise _core.Error("the model takes images, so X must be a list of paths or an array")
        if len(shape) == 2 and shape[1] == 3 and self._image_shape != (1, *shape):
            raise _core.Error(f"X has the shape {np.shape(X)}; if it is one image, give X[None]")
        fits = {shape[2:] + shape[:2]: "last", shape: "first"}
        return features_of(X, self.threads, channels=fits.get(self._image_shape or ()))

    def _file(self, X: Path, scored: bool) -> _core.Dataset:
        if isinstance(X, str) and X != "-" and self._text_columns and not os.path.exists(X):
            raise _core.Error(
                f"cannot read {X[:200]!r}: No such file or directory; for one text, give [text]"
            )
        with csv_path(X) as path:
            return _core.read_for([path], self._predictor, scored, self.threads)

    @cached_property
    def _only_text_column(self) -> str:
        """The column that a list of strings stands for."""
        return next(iter(self._text_columns)) if len(self._text_columns) == 1 else "text"

    def _choices(self, X: Data) -> Array:
        return self._predictor.choices(self._features(X), self.threads)

    def _indicators(self, X: Data) -> Array:
        return self._predictor.indicators(self._features(X), self.threads)


def likeliest(chances: Array, classes: Array, k: int) -> tuple[Array, Array]:
    best = np.argsort(-chances, axis=1, kind="stable")[:, :k]
    return classes.take(best), np.take_along_axis(chances, best, axis=1)


def check_top(model: Model, k: int) -> None:
    if model.task != "classification" or k < 1:
        raise _core.UsageError(
            f"the likeliest classes need a classifier, and k of 1 or more, not {k}"
        )


def train(
    X: Data,
    y: Any = None,
    *,
    sample_weight: Any = None,
    test: tuple[Data, Any] | Data | None = None,
    threads: int = 0,
    **options: Any,
) -> Model:
    """Trains a model, as `schuss train` does, and returns it as a `Model`.

    Parameters
    ----------
    X : path, frame, array, sparse matrix, dict of columns, or list of dicts or strings
        Images are a folder, a list of paths, or an array shaped N,H,W, N,H,W,C or N,C,H,W.
    y : array, optional
        The labels. Without it, `label` names their column. In a file it is the last by default.
        Several labels to a row come as a list for each, or as an indicator matrix.
    sample_weight : array, optional
        Each row's weight in the loss.
    test : (X, y), or data that has its labels, optional
        Its scores go in the model's `summary_`.
    threads : int, default=0
        0 is every core.
    **options
        Those of `schuss train`, as in `batch_size=64`. `validation` is a share of the rows, or data
        in the same form as `test`. `group` and `split_by` name columns of `X`. With `folds=5`,
        `summary_` has "cross_validation". `init` is a path, a `Model` or a fitted estimator.

    Examples
    --------
    >>> rows = [{"x": x, "side": "left" if x < 20 else "right"} for x in range(40)] * 3
    >>> train(rows, label="side").predict({"x": 3}).tolist()
    ['left']
    """
    if isinstance(y, str):
        raise _core.UsageError(
            f"y is the labels themselves; to name their column, give label={y!r}"
        )
    X = from_arrow(X)
    with ExitStack() as stack:
        if (earlier := options.get("init")) is not None and not is_path(earlier):
            options["init"] = os.path.join(stack.enter_context(TemporaryDirectory()), "init")
            earlier.save(options["init"])
        if options.get("init") and not is_path(X):
            columns = column_names(as_table(X)) or []
            options |= _former_roles(columns, y is None, sample_weight is None, options)
        if options.get("positive") is not None:
            options["positive"] = str(options["positive"])
        sets = take_training_data(X, y, sample_weight, test, options, threads)
        predictor, summary = _core.train(*sets, options, threads)
    model = Model(predictor, threads)
    model.summary_ = summary
    return model


def _former_roles(
    columns: list[str], needs_label: bool, needs_weight: bool, options: dict[str, Any]
) -> dict[str, Any]:
    """Options that give a frame's columns the roles that they have in the `init` model."""
    path = os.fspath(options["init"])
    if not columns or "schuss.format" not in _core.read_metadata(path):
        return {}
    learnt = _core.Predictor(path).preprocessing()
    layout, roles = learnt["layout"], {}
    if needs_label:
        names = [learnt["labels"]["name"], *learnt.get("regression", {}).get("other_targets", [])]
        roles["label"] = options.get("label") or [name for name in names if name in columns]
    if roles.get("label") and not options.get("label_separator"):
        roles["label_separator"] = layout.get("label_separator")
    if needs_weight and not options.get("weight"):
        taken = ("label", "ignore", "numeric", "categorical", "text")
        named = [np.atleast_1d(options.get(option, ())).tolist() for option in taken]
        free = set(columns).difference(*named)
        weights = (one["name"] for one in layout.get("fields", ()) if one["role"] == "weight")
        roles["weight"] = [name for name in weights if name in free]
    return roles
