"""A stand-in for scikit-learn's MiniBatchKMeans."""

from collections.abc import Iterable
from typing import Any, ClassVar, TypeVar

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils import check_random_state

from schuss import _core
from schuss import _rules as rules
from schuss._data import Array, Data, set_weights
from schuss._estimator import Callback, Estimator, check_shape, flat, read_only
from schuss._records import from_arrow

Self = TypeVar("Self", bound="MiniBatchKMeans")


class MiniBatchKMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Estimator):  # type: ignore[misc]
    """k-means, with the parameters of `sklearn.cluster.MiniBatchKMeans`.

    A fit is one short run whose steps shrink to zero. `tol` may end it sooner, at the end of an
    epoch, and `max_no_improvement` has no effect.
    """

    _rules: ClassVar[dict[str, rules.Rule]] = {
        "n_clusters": rules.whole(1),
        "init": rules.either(
            rules.one_of("k-means++", "random"),
            (lambda x: callable(x) or np.ndim(x) == 2, "an array of centres, or a function"),
        ),
        "max_iter": rules.whole(1),
        "batch_size": rules.whole(1),
        "compute_labels": rules.FLAG,
        "tol": rules.NON_NEGATIVE,
        "max_no_improvement": rules.either(rules.whole(0), rules.one_of(None)),
        "init_size": rules.either(rules.whole(1), rules.one_of(None)),
        "n_init": rules.either(rules.whole(1), rules.one_of("auto")),
        "reassignment_ratio": rules.one_of(0.01),
        "warm_start": rules.FLAG,
    }

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        max_iter: int = 100,
        batch_size: int = 1024,
        verbose: int = 0,
        compute_labels: bool = True,
        random_state: Any = None,
        tol: float = 0.0,
        max_no_improvement: int | None = 10,
        init_size: int | None = None,
        n_init: int | str = "auto",
        reassignment_ratio: float = 0.01,
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())

    def fit(
        self: Self,
        X: Data,
        y: Any = None,
        sample_weight: Any = None,
        *,
        callbacks: Callback | Iterable[Callback] = (),
    ) -> Self:
        """Trains a model. Each callback gets every `Epoch`, and may return True to end the fit."""
        X = from_arrow(X)
        warm = self.warm_start and self.__sklearn_is_fitted__()
        start = None if warm else self._start(X)
        self._label(self._fit(X, None, sample_weight, callbacks, start))
        return self

    def partial_fit(self: Self, X: Data, y: Any = None, sample_weight: Any = None) -> Self:
        """One update, with these rows as its batch."""
        X = from_arrow(X)
        start = None if self.__sklearn_is_fitted__() else self._start(X)
        data = self._partial_fit(X, None, sample_weight, None, start)
        if self.compute_labels and data is not None:
            self._label(data)
        return self

    def predict(self, X: Data) -> Array:
        """Each row's nearest centre."""
        return self._fitted().predictor().choices(self._features(X), self.n_jobs or 0)

    def transform(self, X: Data) -> Array:
        """Each row's distance from each centre."""
        return np.sqrt(np.abs(self._scores(X)))

    def score(self, X: Data, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the sum of squared distances to the nearest centres."""
        predictor = self._fitted().predictor()
        data = self._dataset(X)
        set_weights(data, sample_weight)
        return predictor.choices_and_total(data, self.n_jobs or 0)[1]

    @property
    def cluster_centers_(self) -> Array:
        """It may be assigned to, but not changed in place."""
        return read_only(self._fitted().tensors()["centres"], self._precision)

    @cluster_centers_.setter
    def cluster_centers_(self, centres: Any) -> None:
        centres = check_shape("cluster_centers_", centres, self.cluster_centers_.shape)
        self._state.set_tensors(flat({"centres": centres}))

    @property
    def n_steps_(self) -> int:
        """The number of mini-batch updates."""
        return self._fitted().counts()[2]

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _start(self, X: Data) -> dict[str, Any] | None:
        centres = self.init
        if callable(centres):
            centres = centres(
                X, self.n_clusters, random_state=check_random_state(self.random_state)
            )
        if np.ndim(centres) == 2 and len(centres) != self.n_clusters:
            self._refuse("init", f"must have {self.n_clusters} rows, as n_clusters says")
        return None if isinstance(centres, str) else {"centres": centres}

    def _label(self, data: _core.Dataset) -> None:
        self.labels_, total = self._state.predictor().choices_and_total(data, self.n_jobs or 0)
        self.inertia_ = abs(total)
        if not self.compute_labels:
            del self.labels_

    def _options(self) -> dict[str, Any]:
        random = isinstance(self.init, str) and self.init == "random"
        reason = "a fit is one run whose steps shrink to zero, which tol may end sooner"
        self._tell_of_unused(reason, max_no_improvement=10)
        return {
            "stand_in": "kmeans",
            "scale": "none",
            "model": "kmeans",
            "clusters": self.n_clusters,
            "seeding": "random" if random else "k-means++",
            "starts": (3 if random else 1) if self.n_init == "auto" else self.n_init,
            "seeding_rows": self.init_size or 3 * max(self.batch_size, self.n_clusters),
            "batch_size": self.batch_size,
            "epochs": self.max_iter,
            "tol": self.tol or None,
        }
