"""Training without labels on flows of which a few are attacks, beside an isolation forest.

Each labelled set gives a random 30% to the test. Training has the other benign flows and some of
the other attacks, in the order of the file and with no labels.
"""

import gzip
import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score

from benchmarks.harness import schuss, shared_data

MOST_FLOWS = 40_000
MOST_VALUES = 127


@dataclass
class LabelledSet:
    name: str
    table: Any  # Without its labels.
    is_attack: Any
    categories: list[str]
    roles: list[str]  # Columns that are no features.


def labelled_sets() -> Iterator[LabelledSet]:
    kdd = pd.read_csv(shared_data("nsl-kdd/KDDTrain+.txt.gz"), header=None, nrows=MOST_FLOWS)
    table = kdd.iloc[:, :41].add_prefix("column")
    yield LabelledSet("KDDTrain+", table, kdd[41] != "normal", list(table.columns[1:4]), [])

    cic = pd.read_csv(shared_data("cic-ids2017/thursday-webattacks-sample.csv.gz"))
    ports = [name for name in cic if "Port" in name or "Protocol" in name]
    yield LabelledSet("CIC", cic.iloc[:, :-1], cic.iloc[:, -1] != "BENIGN", ports, [])

    text = gzip.decompress(shared_data("zeek/iot23.conn.log.labeled.gz").read_bytes()).decode()
    names = text.splitlines()[6].split("\t")[1:]
    iot = pd.read_csv(io.StringIO(text), sep="\t", comment="#", names=names, na_values="-")
    table = iot.iloc[:, :-1].drop(columns=["local_orig", "local_resp"])
    categories = ["id.resp_p", "proto", "service", "conn_state", "history"]
    is_attack = iot.iloc[:, -1].str.contains("Malicious")
    yield LabelledSet("IoT-23", table, is_attack, categories, names[:5])


def split(flows: LabelledSet, share: float, seed: int) -> tuple[Any, Any]:
    """Which flows are for training, with this share of attacks, and which are for the test."""
    random = np.random.default_rng(seed)
    is_attack = flows.is_attack.to_numpy()
    test = random.random(len(is_attack)) < 0.3
    train = ~test & ~is_attack
    count = round(train.sum() * share / (1 - share))
    train[random.choice(np.flatnonzero(~test & is_attack), count, replace=False)] = True
    return train, test


def our_result(
    flows: LabelledSet, train: Any, test: Any, scratch: Path, *, with_labels: bool = False
) -> dict[str, float]:
    labelled = flows.table.assign(label=np.where(flows.is_attack, "attack", "benign"))
    (labelled if with_labels else flows.table)[train].to_csv(scratch / "train.csv", index=False)
    labelled[test].to_csv(scratch / "test.csv", index=False)
    options = [] if with_labels else ["--benign-only"]
    schuss("detect", "train", scratch / "train.csv", *options, "-o", scratch / "model")
    return dict(schuss("detect", "eval", scratch / "model", scratch / "test.csv", "--json").json)


def forest_auc(flows: LabelledSet, train: Any, test: Any) -> float:
    """It gets logarithms of the numbers, and a column for each common value of a category."""
    numbers = flows.table.drop(columns=flows.categories + flows.roles)
    values = numbers.replace([np.inf, -np.inf], np.nan).fillna(-1).to_numpy(float)
    parts = [np.sign(values) * np.log1p(np.abs(values))]
    for name in flows.categories:
        column = flows.table[name].astype(str)
        common = column[train].value_counts().index[:MOST_VALUES]
        parts.append(np.eye(len(common) + 1)[common.get_indexer(column)])
    x = np.hstack(parts, dtype=np.float32)
    forest = IsolationForest(random_state=0).fit(x[train])
    return float(roc_auc_score(flows.is_attack[test], -forest.score_samples(x[test])))
