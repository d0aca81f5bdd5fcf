"""A linear-chain conditional random field, with the interface of sklearn-crfsuite."""

import itertools
import math
import os
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from schuss import _core
from schuss._model import Path

Sentence: TypeAlias = Sequence[Any]
Tags: TypeAlias = Sequence[str]

_FEWEST_USUAL_EPOCHS = 10
_C2_OF_CRFSUITE = 1.0


class CRF(BaseEstimator):  # type: ignore[misc]
    """A conditional random field, which tags each token of a sentence.

    A token is a dictionary of features or a list of their names, as for sklearn-crfsuite. It may
    also be a word, or with `template` a tuple of columns, whose features a template then makes.

    Parameters
    ----------
    algorithm : str, optional
        "lbfgs" and "l2sgd" name the same objective, which SGD minimises here.
    min_freq : float, optional
        Leaves out features that occur fewer times. By default named features all stay, and those
        of a template must occur 3 times, or twice with the default one.
    all_possible_states, all_possible_transitions : bool, optional
        Ignored: all states and transitions get a weight.
    c1, c2 : float, optional
        Add `c1 * sum(|w|) + c2 * sum(w^2)` to the sum of the sentences' losses. With c1, c2 is 1 by
        default, as in CRFsuite. Without it the default is that of `schuss train`: 0.5, or less
        where nearly all tags are the same.
    max_iterations : int, optional
        Fewer than 10 iterations mean that many epochs.
    template : path or "default", optional
        A file of CRF++ templates.
    optimizer, epochs, lr
        As for `schuss train`.
    random_state : int, optional
        The seed.
    n_jobs : int, optional
        Threads. None is every core.
    verbose : bool, default=False
        Whether `fit` prints its settings and its time.

    Attributes
    ----------
    summary_ : dict
        After `fit`, what `schuss train --json` prints. "test" has the scores on `X_dev`.

    Examples
    --------
    >>> sentences = [["Ada", "sings"], ["meet", "Ada"]] * 10
    >>> model = CRF().fit(sentences, [["B-PER", "O"], ["O", "B-PER"]] * 10)
    >>> model.predict_single(["Ada", "sings"])
    ['B-PER', 'O']
    """

    summary_: dict[str, Any]

    def __init__(
        self,
        algorithm: str | None = None,
        min_freq: float | None = None,
        all_possible_states: bool | None = None,
        all_possible_transitions: bool | None = None,
        c1: float | None = None,
        c2: float | None = None,
        max_iterations: int | None = None,
        *,
        template: Path | None = None,
        optimizer: str | None = None,
        epochs: int | None = None,
        lr: float | None = None,
        random_state: int | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.algorithm = algorithm
        self.min_freq = min_freq
        self.all_possible_states = all_possible_states
        self.all_possible_transitions = all_possible_transitions
        self.c1 = c1
        self.c2 = c2
        self.max_iterations = max_iterations
        self.template = template
        self.optimizer = optimizer
        self.epochs = epochs
        self.lr = lr
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(
        self,
        X: Iterable[Sentence],
        y: Iterable[Tags],
        X_dev: Iterable[Sentence] | None = None,
        y_dev: Iterable[Tags] | None = None,
    ) -> "CRF":
        """Trains on sentences and their tags. `X_dev` and `y_dev` are only scored."""
        if (X_dev is None) != (y_dev is None):
            raise _core.UsageError("give both X_dev and y_dev, or neither")
        sentences = _listed(X)
        token = next(itertools.chain.from_iterable(sentences), None)
        if token is None:
            raise _core.Error("X has no tokens")
        columns = 1 if isinstance(token, str) else 0 if self.template is None else len(token)
        data = _dataset(sentences, y, columns)
        held_out = None if X_dev is None else _dataset(_listed(X_dev), y_dev, columns)
        options = self._options(data.rows, columns)
        predictor, self.summary_ = _core.train(data, held_out, None, options, self.n_jobs or 0)
        if self.verbose:
            print({name: self.summary_.get(name) for name in ("settings", "train_seconds")})
        return self._adopt(predictor)

    def predict(self, X: Iterable[Sentence]) -> list[list[str]]:
        """The most probable tags of each sentence."""
        sentences = _listed(X)
        blocks = self._tag(sentences, marginals=False)
        names = np.array(self.classes_, dtype=object)
        return _regrouped((names[block].tolist() for block in blocks), sentences)

    def predict_single(self, xseq: Sentence) -> list[str]:
        """`predict` for one sentence."""
        return self.predict([xseq])[0]

    def predict_marginals(self, X: Iterable[Sentence]) -> list[list[dict[str, float]]]:
        """For each token, the probability of each tag."""
        sentences = _listed(X)
        blocks = (
            [dict(zip(self.classes_, row, strict=True)) for row in block.tolist()]
            for block in self._tag(sentences, marginals=True)
        )
        return _regrouped(blocks, sentences)

    def predict_marginals_single(self, xseq: Sentence) -> list[dict[str, float]]:
        """`predict_marginals` for one sentence."""
        return self.predict_marginals([xseq])[0]

    def predict_spans(self, X: Iterable[str | Sentence]) -> list[list[dict[str, Any]]]:
        """The entities of each sentence, as `schuss predict --spans` gives them.

        Each has "start", "end", "label", "text" and "confidence", the probability of just that
        span. If the tags mark no entities, as parts of speech do not, each token is a span.

        The sentences are all plain text, which is cut into tokens as the training data was, so that
        `text[start:end]` is the entity. Or they are all lists of tokens, which the offsets count.
        """
        if isinstance(X, str):
            raise _core.Error("X must be a list of sentences; for one, use predict_spans_single")
        predictor, sentences = self._fitted(), _listed(X)
        if sentences and isinstance(sentences[0], str):
            data, places = _core.texts(predictor, sentences)
        else:
            data = _core.sentences(sentences, None, self._columns, predictor)
            places = [place for place, tokens in enumerate(sentences) if len(tokens) > 0]
        found = dict(zip(places, _core.spans(predictor, data, self.n_jobs or 0), strict=True))
        return [found.get(place, []) for place in range(len(sentences))]

    def predict_spans_single(self, xseq: str | Sentence) -> list[dict[str, Any]]:
        """`predict_spans` for one sentence."""
        return self.predict_spans([xseq])[0]

    def evaluate(self, X: Iterable[Sentence], y: Iterable[Tags]) -> dict[str, Any]:
        """What `schuss eval --json` prints, with chunk precision, recall and F1."""
        predictor = self._fitted()
        data = _dataset(_listed(X), y, self._columns, predictor)
        return predictor.evaluate(data, self.n_jobs or 0)

    def score(self, X: Iterable[Sentence], y: Iterable[Tags]) -> float:
        """The share of tokens that get the right tag."""
        return float(self.evaluate(X, y)["accuracy"])

    def save(self, path: Path) -> None:
        """Writes a model file for `schuss.load`. It replaces `path` atomically."""
        self._fitted().save(os.fspath(path))

    @property
    def attributes_(self) -> list[str]:
        """The names of the features, commonest first."""
        return self._fitted().feature_names()

    @property
    def num_attributes_(self) -> int:
        """The number of features."""
        return int(self._fitted().preprocessing()["features"]["features"])

    @property
    def state_features_(self) -> dict[tuple[str, str], float]:
        """The weights that are not zero, by feature and tag, for values as they were given."""
        weights = self._fitted().tensors()["features.weight"]
        for scaled in self._predictor.preprocessing()["features"].get("ranges", []):
            weights[scaled["feature"]] /= scaled["range"]
        return _by_names(weights, self.attributes_, self.classes_)

    @property
    def transition_features_(self) -> dict[tuple[str, str], float]:
        """The weights that are not zero, by a tag and the next, whatever the tokens are."""
        template = self._fitted().preprocessing()["features"].get("template", "B")
        if not any(line[0] in "Bb" and "%" not in line for line in template.split("\n") if line):
            return {}
        weights = self._predictor.tensors()["transitions.weight"][0]
        return _by_names(weights, self.classes_, self.classes_)

    def _options(self, rows: int, columns: int) -> dict[str, Any]:
        if self.algorithm not in (None, "lbfgs", "l2sgd"):
            raise _core.UsageError(f"algorithm must be 'lbfgs' or 'l2sgd', not {self.algorithm!r}")
        if min(self.c1 or 0, self.c2 or 0) < 0:
            raise _core.UsageError("c1 and c2 must be 0 or more")
        few = self.max_iterations is not None and self.max_iterations < _FEWEST_USUAL_EPOCHS
        usual_count = self.min_freq is None and columns > 0
        c2 = _C2_OF_CRFSUITE if self.c2 is None and self.c1 is not None else self.c2
        return {
            "model": "crf",
            "template": None if self.template in (None, "default") else self.template,
            "min_count": None if usual_count else max(1, math.ceil(self.min_freq or 0)),
            "l1": self.c1 / rows if self.c1 else None,
            "l2": None if c2 is None else 2 * c2 / rows,
            "epochs": self.max_iterations if few and self.epochs is None else self.epochs,
            "optimizer": self.optimizer,
            "lr": self.lr,
            "seed": self.random_state,
        }

    def _adopt(self, predictor: _core.Predictor) -> "CRF":
        self._predictor = predictor
        self._columns: int = predictor.preprocessing()["features"].get("columns", 0)
        self.classes_ = predictor.classes
        return self

    def _fitted(self) -> _core.Predictor:
        if not hasattr(self, "_predictor"):
            raise NotFittedError("this CRF is not fitted yet; call fit first")
        return self._predictor

    def _tag(self, sentences: list[Sentence], marginals: bool) -> list[Any]:
        predictor = self._fitted()
        data = _core.sentences(sentences, None, self._columns, predictor)
        return _core.tag(predictor, data, marginals, self.n_jobs or 0)


def _listed(sentences: Iterable[Any]) -> list[Any]:
    return [sentence if hasattr(sentence, "__len__") else list(sentence) for sentence in sentences]


def _dataset(
    sentences: list[Sentence], y: Any, columns: int, model: _core.Predictor | None = None
) -> _core.Dataset:
    tags = _listed(y)
    if len(tags) != len(sentences):
        raise _core.Error(f"X has {len(sentences)} sentences, but y has {len(tags)}")
    for row, (tokens, given) in enumerate(zip(sentences, tags, strict=True)):
        if len(tokens) != len(given):
            raise _core.Error(f"X[{row}] has {len(tokens)} tokens, but y[{row}] has {len(given)}")
    data = _core.sentences(sentences, tags, columns, model)
    if data.rows == 0:
        raise _core.Error("X has no tokens")
    return data


def _regrouped(blocks: Iterable[list[Any]], sentences: list[Sentence]) -> list[list[Any]]:
    answers = itertools.chain.from_iterable(blocks)
    return [list(itertools.islice(answers, len(sentence))) for sentence in sentences]


def _by_names(weights: Any, rows: list[str], columns: list[str]) -> dict[tuple[str, str], float]:
    i, j = weights.nonzero()
    entries = zip(i.tolist(), j.tolist(), weights[i, j].tolist(), strict=True)
    return {(rows[row], columns[column]): weight for row, column, weight in entries}
