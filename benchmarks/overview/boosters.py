"""CatBoost and LightGBM with their defaults, under the names of schuss's methods."""

from typing import Any

import catboost
import lightgbm
from sklearn.model_selection import cross_val_score

QUANTILES = "0.1,0.5,0.9"


def categories_of(frame: Any) -> list[str]:
    return list(frame.select_dtypes(exclude="number"))


class CatBoost:
    def __init__(self, loss: str = "Logloss") -> None:
        kind = catboost.CatBoostClassifier if loss == "Logloss" else catboost.CatBoostRegressor
        self.model = kind(loss_function=loss, verbose=0, allow_writing_files=False)

    def fit(self, frame: Any, y: Any) -> "CatBoost":
        self.model.fit(frame, y, cat_features=categories_of(frame))
        return self

    def predict(self, frame: Any) -> Any:
        return self.model.predict(frame)

    predict_quantiles = predict

    def explain(self, frame: Any) -> Any:
        rows = catboost.Pool(frame, cat_features=categories_of(frame))
        return self.model.get_feature_importance(rows, type="ShapValues")


class LightGBM:
    def __init__(self, folds: int = 0) -> None:
        self.folds, self.model = folds, lightgbm.LGBMClassifier(verbose=-1)

    def fit(self, frame: Any, y: Any) -> "LightGBM":
        rows = self._coded(frame)
        if self.folds:
            cross_val_score(self.model, rows, y, cv=self.folds)
        self.model.fit(rows, y)
        return self

    def predict(self, frame: Any) -> Any:
        return self.model.predict(self._coded(frame))

    @staticmethod
    def _coded(frame: Any) -> Any:
        return frame.astype(dict.fromkeys(categories_of(frame), "category"))
