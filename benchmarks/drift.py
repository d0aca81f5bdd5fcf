"""How a detector fares when benign traffic changes and new attacks come, on KDDTrain+ alone.

Benign flows are cut into groups by protocol, service and flag, and further by k-means. Each fold
hides a sixth of the groups from training, and all but 2% of another sixth. It also hides a third of
the kinds of attack, or one family of them.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import roc_auc_score

from benchmarks.harness import shared_data
from schuss import Detector

LEAST_GROUP = 40
FLOODS = ["back", "land", "neptune", "pod", "smurf", "teardrop"]
PROBES = ["ipsweep", "nmap", "portsweep", "satan"]


def benign_groups(table: Any) -> Any:
    """A number for each flow, which is -1 for attacks and for groups too small to measure."""
    benign = table[table[41] == "normal"]
    logs = np.log1p(benign[[0, *range(4, 41)]])
    logs /= logs.std().clip(lower=0.1)
    groups = np.full(len(table), -1)
    for _, part in benign.groupby([1, 2, 3]):
        count = int(np.ceil(np.sqrt(len(part) / 150)))
        clusters = KMeans(count, n_init=1, random_state=0).fit_predict(logs.loc[part.index])
        for cluster in np.flatnonzero(np.bincount(clusters) >= LEAST_GROUP):
            groups[part.index[clusters == cluster]] = groups.max() + 1
    return groups


def weights(chosen: Any, groups: Any, power: float) -> Any:
    """They sum to 1 over the chosen flows, and each group weighs as its size to this power."""
    _, places, sizes = np.unique(groups[chosen], return_inverse=True, return_counts=True)
    result = np.zeros(len(chosen))
    result[chosen] = sizes[places] ** (power - 1.0)
    return result / result.sum()


def folds(count: int) -> Iterator[tuple[Any, Any, dict[str, Any]]]:
    """Flows to train on, flows to test on, and several weightings of those."""
    table = pd.read_csv(shared_data("nsl-kdd/KDDTrain+.txt.gz"), header=None)
    groups, labels = benign_groups(table), pd.factorize(table[41])[0]
    benign = (table[41] == "normal").to_numpy()
    kinds = list(table[41][~benign].value_counts().index)
    logins = [kind for kind in kinds if kind not in FLOODS + PROBES]
    for fold in range(count):
        sixths = np.random.default_rng(fold // 6).permutation(groups.max() + 1) % 6
        new, grown = ((groups >= 0) & (sixths[groups] == (fold + i) % 6) for i in (0, 1))
        hidden = [kinds[0::3], kinds[1::3], kinds[2::3], FLOODS, PROBES, logins][fold % 6]
        unseen = table[41].isin(hidden).to_numpy()
        split, thinning = np.random.default_rng([1, fold]).random((2, len(table)))
        test = (split < 0.25) | unseen
        train = ~test & ~new & ~(grown & (thinning > 0.02))

        usual = benign & ~new & ~grown
        mixes = {
            "usual": (usual, groups, 1),
            "rare": (usual & (groups >= 0), groups, 0),
            "grown": (grown, groups, 0.5),
            "new": (new, groups, 0.5),
            "seen": (~benign & ~unseen, labels, 0.5),
            "unseen": (unseen, labels, 0.5),
        }
        w = {key: weights(a[test], b[test], power) for key, (a, b, power) in mixes.items()}
        w["drifted"] = 0.8 * w["usual"] + 0.1 * w["rare"] + 0.08 * w["grown"] + 0.02 * w["new"]
        yield table[train], table[test], w


def alert_rates(count: int = 12, **options: Any) -> Any:
    """For each fold, the share of flows that raise an alert under each weighting, and the AUC."""
    rows = []
    for train, test, w in folds(count):
        detector = Detector(**options).fit(train)
        scores = detector.decision_function(test)
        all_flows = w["drifted"] + (2 * w["seen"] + w["unseen"]) / 3
        auc = roc_auc_score(test[41] != "normal", scores, sample_weight=all_flows)
        rows.append({key: w[key] @ (scores > detector.threshold_) for key in w} | {"auc": auc})
    return pd.DataFrame(rows)
