"""Stand-ins for scikit-learn's linear models."""

from collections.abc import Iterable
from typing import Any, ClassVar, TypeVar

import numpy as np
import scipy.sparse
from sklearn.utils.metaestimators import available_if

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
    #: The default of power_t.
    _usual_power: ClassVar[float]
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
        """Trains a model. Each callback gets every `Epoch`, and may return True to end the fit."""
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
        weights = self._fitted().tensors()["weight"]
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
        """The biases. They may be assigned to, but not changed in place."""
        return read_only(self._fitted().tensors()["bias"], self._precision)

    @intercept_.setter
    def intercept_(self, values: Any) -> None:
        self._fitted().set_tensors(flat({"bias": values}))

    @property
    def t_(self) -> float:
        return self._fitted().counts()[1] + 1.0

    def _options(self) -> dict[str, Any]:
        if self.penalty == "elasticnet" and self.l1_ratio is None:
            self._refuse("l1_ratio", "must be a number when the penalty is 'elasticnet'")
        if self.early_stopping and self.validation_fraction == 0:
            self._refuse("validation_fraction", "must be above 0")
        l1_share = {"l1": 1, "elasticnet": self.l1_ratio}.get(self.penalty, 0)
        alpha = float(self.alpha) if self.penalty else 0
        method = self._own_method() if self.learning_rate == "auto" else self._named_method()
        return method | {
            "stand_in": "linear",
            "scale": "none",
            "model": self._models[self.loss].format(self.epsilon),
            "no_bias": not self.fit_intercept,
            "l1": alpha * l1_share,
            "l2": alpha * (1 - l1_share),
            "epochs": self.max_iter,
            "validation": self.validation_fraction if self.early_stopping else None,
            "stratify": True,
            "average_after": int(self.average) or None,
            "no_shuffle": not self.shuffle,
        }

    def _own_method(self) -> dict[str, Any]:
        reason = "learning_rate='auto' finds its own rate; name a schedule, such as 'invscaling'"
        self._tell_of_unused(reason, eta0=0.01, power_t=self._usual_power)
        # Held-out scores and a mean of the weights are of no use while the rate falls to zero.
        if self.early_stopping or self.average or self.loss == "perceptron":
            return {"precondition": True} | self._stop_test()
        reason = "learning_rate='auto' stops by tol alone, unless early_stopping or average is set"
        self._tell_of_unused(reason, n_iter_no_change=5)
        return {"precondition": True, "tolerance": self.tol or 0}

    def _named_method(self) -> dict[str, Any]:
        rate = self.eta0
        if self.learning_rate == "optimal":
            reason = "learning_rate='optimal' follows from alpha, as in scikit-learn"
            self._tell_of_unused(reason, eta0=0.01, power_t=self._usual_power)
            if self.alpha == 0:
                self._refuse("alpha", "must be above 0 when the learning_rate is 'optimal'")
            rate = self.alpha**-0.25
        elif rate == 0:
            self._refuse("eta0", "must be above 0")
        schedule = {"learning_rate": self.learning_rate, "power_t": self.power_t}
        return {"optimizer": "sgd", "lr": rate} | schedule | self._stop_test()

    def _stop_test(self) -> dict[str, Any]:
        return {"schedule": "constant", "tol": self.tol, "stalls": self.n_iter_no_change}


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
    _usual_power = 0.5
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
        """A score for each class. Two classes share one, which is for the second."""
        scores = self._scores(X)
        return scores[:, 1].copy() if scores.shape[1] == 2 else scores

    @available_if(lambda self: self.loss in ("log_loss", "modified_huber"))  # type: ignore
    def predict_proba(self, X: Data) -> Array:
        """Probabilities, with a column for each of `classes_`. Only some losses have them."""
        return self._scores(X, probabilities=True)

    @available_if(lambda self: hasattr(self, "predict_proba"))  # type: ignore
    def predict_log_proba(self, X: Data) -> Array:
        """The logarithm of `predict_proba`."""
        return np.log(self._scores(X, probabilities=True))


class SGDRegressor(_Linear, Regressor):  # type: ignore[misc]
    """A linear regressor, with the parameters of `sklearn.linear_model.SGDRegressor`.

    The default `learning_rate="auto"` finds a rate by itself, and needs no scaled features.
    scikit-learn's default is "invscaling", which `eta0` and `power_t` are for.
    """

    _models: ClassVar[dict[str, str]] = {
        "squared_error": "least-squares",
        "huber": "huber({})",
        "epsilon_insensitive": "insensitive({})",
        "squared_epsilon_insensitive": "squared-insensitive({})",
    }
    _usual_power = 0.25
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
