"""Stand-ins for scikit-learn's multi-layer perceptrons, and a classifier of any layers."""

import math
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from schuss import _core
from schuss import _rules as rules
from schuss._data import (
    Array,
    Data,
    NamedValues,
    as_vector,
    is_table,
    label_name,
    table_of,
    with_labels,
)
from schuss._estimator import Estimator, check_shape, flat, read_only
from schuss._supervised import Classifier, Regressor, targets_of

Self = TypeVar("Self", bound="MLPClassifier")

_ACTIVATIONS = {"relu": "relu", "tanh": "tanh", "logistic": "sigmoid", "identity": ""}
_RULES = rules.SUPERVISED | {
    "hidden_layer_sizes": (
        lambda sizes: all(map(rules.whole(1)[0], np.ravel(sizes).tolist())),
        "whole numbers above 0",
    ),
    "activation": rules.one_of(*_ACTIVATIONS),
    "solver": rules.one_of("adam", "sgd"),
    "batch_size": rules.either(rules.whole(1), rules.one_of("auto")),
    "learning_rate": rules.one_of("constant", "invscaling", "adaptive"),
    "learning_rate_init": rules.POSITIVE,
    "momentum": rules.FRACTION,
    "nesterovs_momentum": rules.FLAG,
    "beta_1": rules.FRACTION,
    "beta_2": rules.FRACTION,
    "epsilon": rules.one_of(1e-8),
    "n_iter_no_change": rules.either(rules.whole(1), rules.one_of(math.inf)),
    "max_fun": rules.one_of(15000),
}


class _MLP(Estimator):
    @property
    def coefs_(self) -> tuple[Array, ...]:
        """Each layer's weights, shaped (inputs, outputs), in the units of X and y."""
        return tuple(read_only(weights, self._precision) for weights in self._layers()[::2])

    @coefs_.setter
    def coefs_(self, values: Sequence[Any]) -> None:
        self._set_layers("coefs_", values, first=0)

    @property
    def intercepts_(self) -> tuple[Array, ...]:
        """Each layer's biases."""
        return tuple(read_only(biases, self._precision) for biases in self._layers()[1::2])

    @intercepts_.setter
    def intercepts_(self, values: Sequence[Any]) -> None:
        self._set_layers("intercepts_", values, first=1)

    @property
    def n_layers_(self) -> int:
        return len(self._layers()) // 2 + 1

    @property
    def n_outputs_(self) -> int:
        return len(self._layers()[-1])

    @property
    def t_(self) -> int:
        return self._fitted().counts()[1] + self._earlier_samples

    @property
    def loss_curve_(self) -> list[float]:
        """Each epoch's training loss."""
        return [epoch["loss"] for epoch in self._whole_history()]

    @property
    def loss_(self) -> float:
        return self.loss_curve_[-1]

    @property
    def best_loss_(self) -> float | None:
        return None if self.validation_scores_ else min(self.loss_curve_)

    @property
    def validation_scores_(self) -> list[float] | None:
        """Each epoch's score on the held-out rows, under `early_stopping`."""
        return [
            now["validation_score"] for now in self._whole_history() if "validation_score" in now
        ] or None

    @property
    def best_validation_score_(self) -> float | None:
        return max(self.validation_scores_ or [], default=None)

    def _adopt(self, state: Any, seed: int, classes: Any, X: Data) -> None:
        warm = X is None
        self._earlier_epochs: list[dict[str, float]] = self._whole_history() if warm else []
        self._earlier_samples: int = self.t_ if warm else 0
        super()._adopt(state, seed, classes, X)

    def _whole_history(self) -> list[dict[str, float]]:
        """With the fits that warm starts went on from."""
        latest = self.history_
        return self._earlier_epochs + latest

    def _layers(self) -> list[Array]:
        """Weights and biases by turns, as scikit-learn has them."""
        *hidden, weights, biases = (x.T for x in self._fitted().tensors().values())
        if isinstance(self, Regressor):
            mean, deviation = self._target_moments()
            weights, biases = weights * deviation, biases * deviation + mean
        elif len(biases) == 2:
            weights, biases = np.diff(weights), np.diff(biases)
        return [*hidden, weights, biases]

    def _target_moments(self) -> tuple[float, float]:
        """The network's own output is in deviations from the mean."""
        target = self._state.predictor().preprocessing()["labels"]
        return target["mean"] + target.get("origin", 0), target["deviation"]

    def _set_layers(self, name: str, values: Sequence[Any], first: int) -> None:
        """Replaces every other one of `_layers`."""
        layers = self._layers()
        if 2 * len(values) != len(layers):
            raise _core.Error(f"{name} must have {len(layers) // 2} arrays, and has {len(values)}")
        for i, given in enumerate(values):
            place = first + 2 * i
            layers[place] = check_shape(f"{name}[{i}]", given, layers[place].shape)
        *hidden, weights, biases = layers
        if isinstance(self, Regressor):
            mean, deviation = self._target_moments()
            weights, biases = weights / deviation, (biases - mean) / deviation
        elif len(biases) == 1:
            weights, biases = weights * [0, 1], biases * [0, 1]
        tensors = zip(self._state.tensors(), (*hidden, weights, biases), strict=True)
        self._state.set_tensors(flat({tensor: x.T for tensor, x in tensors}))

    def _new_state(self, options: dict[str, Any], classes: Any) -> Any:
        outputs = 1 if classes is None else len(classes)
        return super()._new_state(options | {"model": self._spec(outputs)}, classes)

    def _spec(self, outputs: int) -> str:
        activation = _ACTIVATIONS[self.activation]
        hidden = (f"dense({size}) {activation} " for size in np.ravel(self.hidden_layer_sizes))
        return "".join(hidden) + f"dense({outputs})"

    def _options(self) -> dict[str, Any]:
        adam = self.solver == "adam"
        nesterov = self.nesterovs_momentum and self.momentum > 0
        if self.early_stopping and self.validation_fraction == 0:
            self._refuse("validation_fraction", "must be above 0")
        classes = self._known_classes()
        return {
            "stand_in": "mlp",
            "precondition": True,
            "scale": "none",
            "model": self._spec(1 if classes is None else len(classes)),
            "optimizer": "adam" if adam else "nesterov" if nesterov else "sgd",
            "lr": self.learning_rate_init,
            "learning_rate": "constant" if adam else self.learning_rate,
            "power_t": self.power_t,
            "momentum": self.beta_1 if adam else self.momentum,
            "beta2": self.beta_2 if adam else None,
            "batch_size": 200 if self.batch_size == "auto" else self.batch_size,
            "l2": self.alpha,
            "epochs": self.max_iter,
            "tol": self.tol,
            "stalls": min(self.n_iter_no_change, self.max_iter) + 1,
            "validation": self.validation_fraction if self.early_stopping else None,
            "stratify": True,
            "no_shuffle": not self.shuffle,
        }


class _NetworkClassifier(Classifier):
    def predict_proba(self, X: Data) -> Array:
        """Probabilities, with a column for each of `classes_`."""
        return self._scores(X, probabilities=True)

    def predict_log_proba(self, X: Data) -> Array:
        """The logarithm of `predict_proba`."""
        return np.log(self._scores(X, probabilities=True))


class MLPClassifier(_MLP, _NetworkClassifier):
    """A network with the parameters of `sklearn.neural_network.MLPClassifier`."""

    loss = "log_loss"
    _rules = _RULES

    def __init__(
        self,
        hidden_layer_sizes: Sequence[int] | int = (100,),
        activation: str = "relu",
        *,
        solver: str = "adam",
        alpha: float = 0.0001,
        batch_size: int | str = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float = 0.001,
        power_t: float = 0.5,
        max_iter: int = 200,
        shuffle: bool = True,
        random_state: Any = None,
        tol: float = 0.0001,
        verbose: bool = False,
        warm_start: bool = False,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-08,
        n_iter_no_change: int = 10,
        max_fun: int = 15000,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())

    def partial_fit(  # type: ignore[override]
        self: Self, X: Data, y: Any, sample_weight: Any = None, classes: Any = None
    ) -> Self:
        """One pass over these rows. The first call names all the `classes`."""
        return super().partial_fit(X, y, classes, sample_weight)

    @property
    def out_activation_(self) -> str:
        return "logistic" if self.n_outputs_ == 1 else "softmax"


class MLPRegressor(_MLP, Regressor):
    """A network with the parameters of `sklearn.neural_network.MLPRegressor`, and one output.

    It learns y in deviations from its mean, so `learning_rate_init` means the same in any
    unit. `alpha`, the losses and the weights are in y's own units.
    """

    _rules = _RULES | {"loss": rules.one_of("squared_error")}

    def __init__(
        self,
        loss: str = "squared_error",
        hidden_layer_sizes: Sequence[int] | int = (100,),
        activation: str = "relu",
        *,
        solver: str = "adam",
        alpha: float = 0.0001,
        batch_size: int | str = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float = 0.001,
        power_t: float = 0.5,
        max_iter: int = 200,
        shuffle: bool = True,
        random_state: Any = None,
        tol: float = 0.0001,
        verbose: bool = False,
        warm_start: bool = False,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-08,
        n_iter_no_change: int = 10,
        max_fun: int = 15000,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())

    @property
    def out_activation_(self) -> str:
        self._fitted()
        return "identity"


class NetClassifier(_NetworkClassifier):
    """Any network that `schuss train` knows, on images (N,H,W or N,C,H,W), matrices or frames.

    Each setting that is None is chosen for the data. A frame is taken as its CSV file would be.

    Parameters
    ----------
    layers : list of str, or str, optional
        Such as ["conv(16,3)", "relu", "dense(10)"], the same as one string, or a name like "cnn".
    optimizer, lr, momentum, schedule, batch_size, epochs, l2, validation, patience, scale
        As for `schuss train`.
    options : dict, optional
        Any other options of `schuss train`, as in {"shift": 2}.
    class_weight : dict or "balanced", optional
        Each class's weight in the loss.
    warm_start : bool, default=False
        Whether `fit` starts from the last fit's weights.
    verbose : bool, default=False
        Whether to print a line for each epoch.
    random_state : int or RandomState, optional
        The seed. None draws one from NumPy.
    n_jobs : int, optional
        Threads. None is every core. The model does not depend on it.

    Examples
    --------
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 50, [0, 1, 1, 0] * 50
    >>> model = NetClassifier("dense(32) relu dense(2)", random_state=0).fit(X, y)
    >>> model.predict(X[:4]).tolist()
    [0, 1, 1, 0]
    """

    _takes_images = True

    def __init__(
        self,
        layers: Sequence[str] | str | None = None,
        *,
        optimizer: str | None = None,
        lr: float | None = None,
        momentum: float | None = None,
        schedule: str | None = None,
        batch_size: int | str | None = None,
        epochs: int | None = None,
        l2: float | None = None,
        validation: float | None = None,
        patience: int | None = None,
        scale: str = "auto",
        options: dict[str, Any] | None = None,
        class_weight: dict[Any, float] | str | None = None,
        warm_start: bool = False,
        verbose: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())

    def _options(self) -> dict[str, Any]:
        names = ("optimizer", "lr", "momentum", "schedule", "batch_size", "epochs", "l2")
        given = {name: getattr(self, name) for name in (*names, "validation", "patience", "scale")}
        layers = self.layers if isinstance(self.layers, str | None) else " ".join(self.layers)
        return given | {"model": layers} | (self.options or {})

    def _training_rows(
        self, X: Data, y: Any, weights: Any, *, first: bool
    ) -> tuple[_core.Dataset, Any, Any]:
        """A frame loses its rows of units and totals, and those without a label."""
        if not is_table(X) or not (first or self._from_frame):
            return super()._training_rows(X, y, weights, first=first)
        labels = targets_of(self, y)
        table = with_labels(_table_as_in_file(X), labels, None)
        model = None if first or self._new_columns(X) else self._state.predictor()
        data, rows = table.labelled_rows(model, self.n_jobs or 0)
        if weights is not None and not np.isscalar(weights):
            weights = as_vector(weights, "sample_weight")
            if len(weights) != len(labels):
                raise _core.Error(f"X has {len(labels)} rows, and sample_weight has {len(weights)}")
            weights = weights[rows]
        return data, NamedValues(label_name(y), labels[rows]), weights

    def _later_table(self, X: Data) -> _core.Dataset:
        return self._state.predictor().read_frame(_table_as_in_file(X), False)


def _table_as_in_file(X: Data) -> _core.Dataset:
    return table_of(X, _core.ColumnUse.AUTO, durations_as_text=True)
