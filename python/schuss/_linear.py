"""Stand-ins for scikit-learn's linear models."""

import warnings
from collections.abc import Iterable
from typing import Any, ClassVar, TypeVar

import numpy as np
import scipy.sparse
from sklearn.utils.metaestimators import available_if

from schuss import _core
from schuss import _rules as rules
from schuss._data import Array, Data, is_sparse, is_table
from schuss._estimator import Callback, Estimator, check_shape, flat, read_only, shape_of
from schuss._supervised import Classifier, Regressor

Self = TypeVar("Self", bound="_Linear")

_RULES = rules.SUPERVISED | {
    "penalty": rules.one_of("l2", "l1", "elasticnet", None),
    "l1_ratio": rules.either(
        rules.number(lambda x: 0 <= x <= 1, "from 0 to 1"), rules.one_of(None)
    ),
    "fit_intercept": rules.FLAG,
    "epsilon": rules.NON_NEGATIVE,
    "learning_rate": rules.one_of("auto", "optimal", "constant", "invscaling", "adaptive"),
    "eta0": rules.NON_NEGATIVE,
    "n_iter_no_change": rules.whole(1),
    "average": rules.either(rules.FLAG, rules.whole(0)),
}


class _Linear(Estimator):
    _models: ClassVar[dict[str, str]]
    #: scikit-learn's defaults for learning_rate and power_t.
    _usual_schedule: ClassVar[tuple[str, float]]
    _sparse_coef = False

    def fit(
        self: Self,
        X: Data,
        y: Any,
        coef_init: Any = None,
        intercept_init: Any = None,
        sample_weight: Any = None,
        *,
        callbacks: Callback | Iterable[Callback] = (),
    ) -> Self:
        """Each callback gets an `Epoch` after every epoch, and may return True to end the fit."""
        if np.ndim(coef_init) == 2 and not is_table(X):  # A frame's columns may give more features.
            check_shape("coef_init", coef_init, (len(coef_init), shape_of(X)[-1]))
        self._fit(X, y, sample_weight, callbacks, {"weight": coef_init, "bias": intercept_init})
        self._sparse_coef = False
        return self

    def sparsify(self: Self) -> Self:
        """Makes `coef_` a sparse array. The model itself stays as it is."""
        self._fitted()
        self._sparse_coef = True
        return self

    def densify(self: Self) -> Self:
        """Undoes `sparsify`."""
        self._fitted()
        self._sparse_coef = False
        return self

    @property
    def coef_(self) -> Array:
        """In the units of X. It may be assigned to, but not changed in place."""
        weights = self._fitted().predictor().tensors()["weight"]
        weights = read_only(
            weights if isinstance(self, Classifier) else weights[0], self._precision
        )
        return scipy.sparse.csr_array(weights) if self._sparse_coef else weights

    @coef_.setter
    def coef_(self, values: Any) -> None:
        weights = values.toarray() if is_sparse(values) else values
        self._fitted().set_tensors(
            flat({"weight": check_shape("coef_", weights, self.coef_.shape)})
        )
        self._sparse_coef = is_sparse(values)

    @property
    def intercept_(self) -> Array:
        return read_only(self._fitted().predictor().tensors()["bias"], self._precision)

    @intercept_.setter
    def intercept_(self, values: Any) -> None:
        self._fitted().set_tensors(flat({"bias": values}))

    @property
    def t_(self) -> float:
        return self._fitted().counts()[1] + 1.0

    def _options(self) -> dict[str, Any]:
        gain, usual_power = self._usual_schedule
        steered = self.eta0 not in (0, 0.01) or self.power_t != usual_power
        search = self.learning_rate == "auto" and self.loss != "perceptron"
        search &= not (steered and gain == "invscaling")
        if self.learning_rate != "auto":
            gain = self.learning_rate
        if gain == "optimal" and steered:
            message = "eta0 and power_t have no effect under this learning_rate, as in scikit-learn"
            warnings.warn(message, _core.Notice, stacklevel=5)
        if self.alpha == 0 and gain == "optimal" and not search:
            self._refuse("alpha", "must be above 0 when the learning_rate is 'optimal'")
        if self.eta0 == 0 and gain != "optimal":
            self._refuse("eta0", "must be above 0")
        if self.penalty == "elasticnet" and self.l1_ratio is None:
            self._refuse("l1_ratio", "must be a number when the penalty is 'elasticnet'")
        if self.early_stopping and self.validation_fraction == 0:
            self._refuse("validation_fraction", "must be above 0")
        l1_share = {"l1": 1, "elasticnet": self.l1_ratio}.get(self.penalty, 0)
        alpha = float(self.alpha) if self.penalty else 0
        planned = search and not (self.early_stopping or self.average or self.n_iter_no_change != 5)
        return {
            "recipe": "linear",
            "scale": "none",
            "model": self._models[self.loss].format(self.epsilon),
            "no_bias": not self.fit_intercept,
            "l1": alpha * l1_share,
            "l2": alpha * (1 - l1_share),
            "search": search,
            "gain": gain,
            "lr": (self.alpha or 1e-4) ** -0.25 if gain == "optimal" else self.eta0,
            "power": self.power_t,
            "epochs": self.max_iter,
            "tolerance": self.tol,
            "stalls": None if planned else self.n_iter_no_change,
            "validation": self.validation_fraction if self.early_stopping else None,
            "average_after": int(self.average) or None,
            "no_shuffle": not self.shuffle,
        }


class SGDClassifier(_Linear, Classifier):  # type: ignore[misc]
    """A linear classifier, with the parameters of `sklearn.linear_model.SGDClassifier`.

    The default `learning_rate="auto"` finds a rate by itself, and needs no scaled features. With
    more than two classes, "log_loss" is the softmax's.
    """

    _models: ClassVar[dict[str, str]] = {
        "hinge": "svm",
        "log_loss": "logistic",
        "modified_huber": "modified-huber",
        "squared_hinge": "squared-hinge",
        "perceptron": "perceptron",
        "squared_error": "adaline",
    }
    _usual_schedule = ("optimal", 0.5)
    _rules = _RULES | {"loss": rules.one_of(*_models)}

    def __init__(
        self,
        loss: str = "hinge",
        *,
        penalty: str | None = "l2",
        alpha: float = 0.0001,
        l1_ratio: float | None = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 0.001,
        shuffle: bool = True,
        verbose: int = 0,
        epsilon: float = 0.1,
        n_jobs: int | None = None,
        random_state: Any = None,
        learning_rate: str = "auto",
        eta0: float = 0.01,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        warm_start: bool = False,
        average: bool | int = False,
        power_t: float = 0.5,
        class_weight: dict[Any, float] | str | None = None,
    ) -> None:
        self._keep(locals())

    def decision_function(self, X: Data) -> Array:
        scores = self._scores(X)
        return scores[:, 1].copy() if scores.shape[1] == 2 else scores

    @available_if(lambda self: self.loss in ("log_loss", "modified_huber"))  # type: ignore
    def predict_proba(self, X: Data) -> Array:
        return self._scores(X, probabilities=True)

    @available_if(lambda self: hasattr(self, "predict_proba"))  # type: ignore
    def predict_log_proba(self, X: Data) -> Array:
        return np.log(self._scores(X, probabilities=True))


class SGDRegressor(_Linear, Regressor):  # type: ignore[misc]
    """A linear regressor, with the parameters of `sklearn.linear_model.SGDRegressor`.

    The default `learning_rate="auto"` finds a rate by itself, and needs no scaled features. Setting
    `eta0` or `power_t` selects scikit-learn's default, "invscaling".
    """

    _models: ClassVar[dict[str, str]] = {
        "squared_error": "least-squares",
        "huber": "huber({})",
        "epsilon_insensitive": "insensitive({})",
        "squared_epsilon_insensitive": "squared-insensitive({})",
    }
    _usual_schedule = ("invscaling", 0.25)
    _rules = _RULES | {"loss": rules.one_of(*_models)}

    def __init__(
        self,
        loss: str = "squared_error",
        *,
        penalty: str | None = "l2",
        alpha: float = 0.0001,
        l1_ratio: float | None = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 0.001,
        shuffle: bool = True,
        verbose: int = 0,
        epsilon: float = 0.1,
        n_jobs: int | None = None,
        random_state: Any = None,
        learning_rate: str = "auto",
        eta0: float = 0.01,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        warm_start: bool = False,
        average: bool | int = False,
        power_t: float = 0.25,
    ) -> None:
        self._keep(locals())
