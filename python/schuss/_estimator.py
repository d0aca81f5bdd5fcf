"""What all estimators share: input, fitting, history and files."""

import math
import numbers
import operator
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import check_random_state

from schuss import _core
from schuss._data import (
    Array,
    Data,
    Features,
    column_names,
    features_of,
    is_frame,
    is_table,
    number_types,
    precision_of,
    set_weights,
    stacked,
    table_of,
    whole,
)
from schuss._model import Model, Path
from schuss._records import from_arrow

_FIGURES = ("samples_seen", "updates", "seconds", "loss", "validation_score")


@dataclass(frozen=True)
class Epoch:
    """What a callback is told after each epoch.

    Attributes
    ----------
    epoch : int
        Its number, from 1.
    samples_seen : int
        The rows trained on so far.
    updates : int
        The updates so far.
    seconds : float
        The training time so far.
    loss : float
        The mean training loss over the epoch, with the penalty.
    validation_score : float
        Accuracy or R² on the validation rows, or NaN if there are none.
    model : Model
        The model as it stands.
    """

    epoch: int
    samples_seen: int
    updates: int
    seconds: float
    loss: float
    validation_score: float
    model: Model


#: A callback that returns True ends the fit.
Callback = Callable[[Epoch], object]


class NoWeightError(_core.Error):
    """Every row has the weight 0."""


class Estimator(BaseEstimator):  # type: ignore[misc]
    """A subclass turns its parameters into the library's options, and its labels into numbers."""

    #: Each is refused, by name, unless it passes its test.
    _rules: ClassVar[dict[str, tuple[Callable[[Any], bool], str]]] = {}
    _takes_images = False

    n_jobs: int | None
    random_state: Any
    n_features_in_: int
    feature_names_in_: Array
    _state: _core.Estimator
    _configured: Sequence[Any]
    _last_epochs: int
    _seed: int

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Stores a constructor's arguments as they are, as scikit-learn requires."""
        self.__dict__.update({name: x for name, x in arguments.items() if name != "self"})

    def _options(self) -> dict[str, Any]:
        raise NotImplementedError

    def _learn_labels(self, data: _core.Dataset, y: Any, weights: Any, classes: Any) -> Any:
        """Gives `data` its labels, and returns the classes if there are any.

        `classes` is None for a fit from nothing, where they follow from `y`.
        """
        weigh(data, weights)

    def save(self, path: Path) -> None:
        """Writes a model file, for `schuss.load` and the command line."""
        self.model_.save(path)

    def export_onnx(self, path: Path) -> None:
        """Writes the model, with its preprocessing, as `schuss export` does."""
        self.model_.export_onnx(path)

    @property
    def model_(self) -> Model:
        """The model as it stands. Later training does not change it."""
        return Model(self._fitted().predictor(), self.n_jobs or 0)

    @property
    def history_(self) -> list[dict[str, float]]:
        """A record of each epoch, ready for `pandas.DataFrame`."""
        return [
            {"epoch": number}
            | {name: x for name, x in zip(_FIGURES, figures, strict=True) if not math.isnan(x)}
            for number, figures in enumerate(self._fitted().history(), 1)
        ]

    @property
    def n_iter_(self) -> int:
        """The epochs of the last call of `fit` or `partial_fit`."""
        self._fitted()
        return self._last_epochs

    @property
    def encoded_feature_names_(self) -> list[str]:
        """What each input weight is for. A column of text, or one with gaps, gives several."""
        return self._fitted().predictor().feature_names()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_state" in state:
            self._configured = [Ellipsis]  # The library's state is stored without its options.

    def __sklearn_is_fitted__(self) -> bool:
        return "_state" in self.__dict__

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _fitted(self) -> _core.Estimator:
        try:
            return self._state
        except AttributeError:
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            ) from None

    def _fit(
        self,
        X: Data,
        y: Any,
        sample_weight: Any,
        callbacks: Callback | Iterable[Callback],
        start: dict[str, Any] | None = None,
    ) -> _core.Dataset:
        """Changes nothing unless it succeeds."""
        X = from_arrow(X)
        warm = getattr(self, "warm_start", False) and self.__sklearn_is_fitted__()
        seed = self._draw_seed()
        options = self._checked_options(seed)
        data, y, sample_weight = self._training_rows(X, y, sample_weight, first=not warm)
        classes = self._learn_labels(
            data, y, sample_weight, self._known_classes() if warm else None
        )
        state = self._new_state(options, classes)
        earlier = self._state if warm else None
        if state.fit(data, earlier, flat(start), self._listener(callbacks), self.n_jobs or 0):
            message = f"Maximum iterations ({options['epochs']}) reached before convergence."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        self._adopt(state, seed, classes, None if warm else X)
        return data

    def _partial_fit(
        self, X: Data, y: Any, sample_weight: Any, classes: Any, start: dict[str, Any] | None = None
    ) -> _core.Dataset | None:
        """Returns None for rows that all have the weight 0, which change nothing."""
        try:
            return self._learn_part(from_arrow(X), y, sample_weight, classes, start)
        except NoWeightError:
            return None

    def _learn_part(
        self, X: Data, y: Any, sample_weight: Any, classes: Any, start: dict[str, Any] | None
    ) -> _core.Dataset:
        if "_state" in self.__dict__:
            if not all(map(operator.is_, self._configured, self._parameters())):
                self._state.set_options(self._checked_options(self._seed, partial=True))
                self._configured = self._parameters()
            data, y, sample_weight = self._training_rows(X, y, sample_weight, first=False)
            self._learn_labels(data, y, sample_weight, self._known_classes())
            self._state.partial_fit(data, {}, self.n_jobs or 0)
            self._last_epochs = 1
            if type(X) is not np.ndarray and (names := self._new_columns(X)):
                self.feature_names_in_ = np.append(self.feature_names_in_, names)
                self.n_features_in_ += len(names)
                self._number_columns = None
            return data
        seed = self._draw_seed()
        options = self._checked_options(seed, partial=True)
        data, y, sample_weight = self._training_rows(X, y, sample_weight, first=True)
        classes = self._learn_labels(data, y, sample_weight, classes)
        state = self._new_state(options, classes)
        state.partial_fit(data, flat(start), self.n_jobs or 0)
        if is_table(X) or self._takes_images:
            self._check_first_part(state.predictor())
        self._adopt(state, seed, classes, X)
        return data

    def _new_columns(self, X: Data) -> list[str]:
        known = set(self.__dict__.get("feature_names_in_", ()))
        return [name for name in column_names(X) or () if known and name not in known]

    def _check_first_part(self, predictor: _core.Predictor) -> None:
        """A column that is left out of the first part is lost in all the others."""
        columns = predictor.preprocessing()["features"].get("columns")
        for column in columns if isinstance(columns, list) else ():
            if "reason" not in column or "identifier" in column["reason"]:
                continue
            message = (
                f"partial_fit encodes {column['name']!r} by its first rows, where "
                f"{column['reason']}; start with rows that show its values, or drop the column"
            )
            if not self._takes_images:  # An image's corners may well be constant.
                raise _core.Error(message)
            return warnings.warn(message, _core.Notice, stacklevel=5)

    def _scores(self, X: Data, probabilities: bool = False) -> Array:
        predictor = self._fitted().predictor()
        features, threads = self._features(X), self.n_jobs or 0
        single = precision_of(X) is np.float32
        if not probabilities:
            return (predictor.scores if single else predictor.double_scores)(features, threads)
        shares = predictor.probabilities(features, threads)
        if not single:  # Metrics expect a sum of 1, to the type's precision.
            shares = shares.astype(np.float64)
            shares /= shares.sum(axis=1, keepdims=True)
        return shares

    def _known_classes(self) -> Any:
        return self.__dict__.get("classes_")

    def _new_state(self, options: dict[str, Any], classes: Any) -> _core.Estimator:
        names = [] if classes is None else [str(name) for name in classes.tolist()]
        return _core.Estimator(options, names)

    def _adopt(self, state: _core.Estimator, seed: int, classes: Any, X: Data) -> None:
        if X is not None:
            self._from_frame = is_table(X)
            as_stored = is_frame(X) and not self._takes_images and number_types(X)
            self._number_columns = X.columns if as_stored else None
            self.__dict__.pop("feature_names_in_", None)
            if names := column_names(X):
                self.feature_names_in_ = np.array(names, object)
            self._precision = precision_of(X)
            self.n_features_in_ = math.prod(shape_of(X)[1:])
        if classes is not None:
            self._keep_classes(classes)
        self._seed = seed
        self._last_epochs = max(state.counts()[0], 1)
        self._configured = [Ellipsis]  # The next partial_fit checks its parameters.
        self._state = state

    def _keep_classes(self, classes: Array) -> None:
        self.classes_ = classes
        self._places = {label: place for place, label in enumerate(classes.tolist())}

    def _tell_of_unused(self, reason: str, **defaults: Any) -> None:
        """Warns of those of the named parameters that are set, and have no effect."""
        if names := [name for name, x in defaults.items() if getattr(self, name) != x]:
            message = f"{' and '.join(names)} will have no effect: {reason}"
            warnings.warn(message, _core.Notice, stacklevel=6)

    def _parameters(self) -> Sequence[Any]:
        cls = type(self)
        if cls not in _GETTERS:
            _GETTERS[cls] = operator.attrgetter(*self.get_params(deep=False))
        return _GETTERS[cls](self)  # type: ignore[no-any-return]

    def _draw_seed(self) -> int:
        if isinstance(self.random_state, numbers.Integral) and int(self.random_state) >= 0:
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def _checked_options(self, seed: int, partial: bool = False) -> dict[str, Any]:
        for name, (holds, rule) in self._rules.items():
            if not holds(getattr(self, name)):
                self._refuse(name, f"must be {rule}")
        if self.n_jobs is not None and not isinstance(self.n_jobs, numbers.Integral):
            self._refuse("n_jobs", "must be a whole number or None")
        if partial and getattr(self, "early_stopping", False):
            self._refuse("early_stopping", "must be False for partial_fit")
        if partial and getattr(self, "class_weight", None) == "balanced":
            self._refuse(
                "class_weight", "must be a dict for partial_fit, which sees only some rows"
            )
        return {"seed": seed} | self._options()

    def _refuse(self, name: str, rule: str) -> None:
        raise _core.UsageError(
            f"The {name!r} parameter of {type(self).__name__} {rule}. "
            f"Got {getattr(self, name)!r} instead."
        )

    def _training_rows(
        self, X: Data, y: Any, weights: Any, *, first: bool
    ) -> tuple[_core.Dataset, Any, Any]:
        """The features, labels and weights of the rows to learn from."""
        if not first:
            return self._dataset(X), y, weights
        if is_table(X):
            return table_of(X, _core.ColumnUse.NUMBER, durations_as_text=True), y, weights
        return whole(self._matrix(X, False), self.n_jobs or 0), y, weights

    def _later_table(self, X: Data) -> _core.Dataset:
        return table_of(X, _core.ColumnUse.NUMBER, durations_as_text=True)

    def _dataset(self, X: Data) -> _core.Dataset:
        return whole(self._features(X), self.n_jobs or 0)

    def _features(self, X: Data) -> Features:
        """A frame's columns go by name if it was so in training, and otherwise by position."""
        if is_frame(X) and X.columns.equals(self._number_columns) and (types := number_types(X)):
            # The model takes these as they are, so the frame is as quick as an array.
            precision = np.result_type(np.float32, *set(types))
            return features_of(X.to_numpy(precision), 0)
        X = from_arrow(X)
        named = type(X) is not np.ndarray and column_names(X) is not None
        if named != ("feature_names_in_" in self.__dict__):
            has, was = ("has", "without") if named else ("does not have valid", "with")
            message = (
                f"X {has} feature names, but {type(self).__name__} was fitted {was} feature names"
            )
            warnings.warn(message, UserWarning, stacklevel=4)
        elif self._from_frame and is_table(X):
            return self._later_table(X)
        data = self._matrix(np.asarray(X) if named or is_frame(X) else X, self._from_frame)
        count = math.prod(shape_of(X)[1:])
        if count != self.n_features_in_:
            raise _core.Error(
                f"X has {count} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return data

    def _matrix(self, X: Data, allow_nan: bool) -> Features:
        if len(shape_of(X)) > 2 and not self._takes_images:
            raise _core.Error(
                f"Found array with dim {len(shape_of(X))}, while {type(self).__name__} takes rows. "
                "Reshape your data, or give images to NetClassifier."
            )
        return features_of(X, self.n_jobs or 0, allow_nan=allow_nan)

    def _listener(self, callbacks: Callback | Iterable[Callback]) -> Callable[..., bool] | None:
        listeners = [callbacks] if callable(callbacks) else list(callbacks)
        if getattr(self, "verbose", False):
            listeners.append(lambda now: print(f"Iteration {now.epoch}, loss = {now.loss:.8f}"))

        def tell(number: int, figures: Any, predictor: _core.Predictor) -> bool:
            named = dict(zip(_FIGURES, figures, strict=True))
            epoch = Epoch(number, **named, model=Model(predictor, self.n_jobs or 0))
            answers = [listener(epoch) for listener in listeners]
            return any(answer is True or answer is np.True_ for answer in answers)

        return tell if listeners else None


_GETTERS: dict[type, Any] = {}


def weigh(data: _core.Dataset, weights: Any) -> None:
    if weights is None:
        return
    values = np.asarray(weights)
    if values.shape in ((), (data.rows,)) and not values.any():
        raise NoWeightError("Sample weights must contain at least one non-zero number.")
    set_weights(data, weights)


def shape_of(X: Data) -> tuple[int, ...]:
    return X.shape if hasattr(X, "shape") else stacked(X).shape  # type: ignore[no-any-return]


def flat(tensors: dict[str, Any] | None) -> dict[str, Array]:
    return {
        name: np.array(values, np.float64).ravel()
        for name, values in (tensors or {}).items()
        if values is not None
    }


def check_shape(name: str, values: Any, shape: tuple[int, ...]) -> Array:
    """Dimensions of length 1 may be left out."""
    array = np.asarray(values, np.float64)
    if array.squeeze().shape != tuple(length for length in shape if length != 1):
        raise _core.Error(f"{name} must have the shape {shape}, and has {array.shape}")
    return array.reshape(shape)


def read_only(values: Array, precision: type[np.floating[Any]]) -> Array:
    """A change in place would not reach the model, so it is refused."""
    copy = np.array(values, precision)
    copy.flags.writeable = False
    return copy
