"""CatBoost and LightGBM with their defaults, told which columns are categories."""

import time
from typing import Any

import catboost
import lightgbm
import numpy as np
import pandas as pd

from benchmarks.tables import Numbers, Result, Split


def categories_in(split: Split) -> list[str]:
    return list(split.train.drop(columns=split.label).select_dtypes(exclude=["number", "bool"]))


def fitted(model: Any, split: Split, train: pd.DataFrame, test: pd.DataFrame) -> Result:
    x, y = train.drop(columns=split.label), train[split.label]
    start = time.perf_counter()
    model.fit(x, y)
    seconds = time.perf_counter() - start
    x = test.drop(columns=split.label)
    if split.is_regression:
        return Result(split.loss(model.predict(x)), seconds)
    return Result(split.loss(model.predict_proba(x), model.classes_), seconds)


def run_catboost(split: Split, threads: int = -1) -> Result:
    names = categories_in(split)
    kind = catboost.CatBoostRegressor if split.is_regression else catboost.CatBoostClassifier
    model = kind(cat_features=names, thread_count=threads, verbose=0, allow_writing_files=False)
    train, test = (
        part.fillna(dict.fromkeys(names, "")).astype(dict.fromkeys(names, str))
        for part in (split.train, split.test)
    )
    return fitted(model, split, train, test)


def for_lightgbm(split: Split) -> tuple[pd.DataFrame, pd.DataFrame]:
    types = dict.fromkeys(categories_in(split), "category")
    train, test = (part.astype(types) for part in (split.train, split.test))
    # It refuses punctuation in a name.
    plain = {name: f"c{i}" for i, name in enumerate(train) if name != split.label}
    return train.rename(columns=plain), test.rename(columns=plain)


def run_lightgbm(split: Split, threads: int = -1) -> Result:
    kind = lightgbm.LGBMRegressor if split.is_regression else lightgbm.LGBMClassifier
    return fitted(kind(n_jobs=threads, verbose=-1), split, *for_lightgbm(split))


def lightgbm_predictions(split: Split, threads: int = -1, **objective: Any) -> Numbers:
    """For the test rows of a regression."""
    train, test = for_lightgbm(split)
    model = lightgbm.LGBMRegressor(n_jobs=threads, verbose=-1, **objective)
    model.fit(train.drop(columns=split.label), train[split.label])
    return np.asarray(model.predict(test.drop(columns=split.label)))
