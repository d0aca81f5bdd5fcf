"""scikit-learn's own checks, and its tools."""

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import schuss

# scikit-learn's own classes fail these: a weight of 2 is one long step, not two short ones.
WEIGHTS_AS_REPEATS = {
    "check_sample_weight_equivalence_on_dense_data": "as in scikit-learn",
    "check_sample_weight_equivalence_on_sparse_data": "as in scikit-learn",
}
# In one full batch the two are the same mathematics, but Adam magnifies their rounding.
ROUNDING = dict.fromkeys(WEIGHTS_AS_REPEATS, "equal only to single precision")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "expected_failures"),
    [
        ("SGDClassifier", WEIGHTS_AS_REPEATS),
        ("SGDRegressor", WEIGHTS_AS_REPEATS),
        ("MLPClassifier", ROUNDING),
        ("MLPRegressor", ROUNDING),
        ("MiniBatchKMeans", WEIGHTS_AS_REPEATS),
    ],
)
def test_check_estimator(name, expected_failures):
    estimator = getattr(schuss, name)()
    results = check_estimator(estimator, expected_failed_checks=expected_failures, on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert not failed
    assert sum(result["status"] == "passed" for result in results) > 45


def test_pipelines_searches_and_cross_validation():
    X, y = load_wine(return_X_y=True)
    pipeline = make_pipeline(
        StandardScaler(),
        schuss.MiniBatchKMeans(10, random_state=0),
        schuss.SGDClassifier(random_state=0),
    )
    grid = {"sgdclassifier__alpha": [1e3, 1e-3]}
    search = GridSearchCV(pipeline, grid, cv=3, n_jobs=2).fit(X, y)
    assert search.best_params_ == {"sgdclassifier__alpha": 1e-3}
    alone = cross_val_score(search.best_estimator_, X, y, cv=3)
    assert np.mean(alone) == pytest.approx(search.best_score_)
    assert search.best_score_ > 0.9
