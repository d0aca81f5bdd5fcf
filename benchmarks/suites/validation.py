"""Three estimates of the default model's quality on twenty public tables.

They are its score on the training rows, its out-of-fold score, which needs no more training, and
its score under `--folds 5`.
"""

import csv
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import schuss, shared_data

HEADER = (
    "| table | figure | training rows | out-of-fold | five folds | the folds' time, in fits |\n"
    "| --- | --- | --: | --: | --: | --: |"
)


def run(_scratch: Path) -> Iterator[str]:
    folder = shared_data("table-suite")
    with (folder / "index.csv").open() as index:
        tables = list(csv.DictReader(index))
    for table in tables:
        data = (folder / f"{table['name']}.csv.gz", "--label", table["label"], "--json")
        plain = schuss("train", *data).json
        folded = schuss("train", *data, "--folds", 5).json
        key = {"binary": "auc", "multiclass": "accuracy", "regression": "r2"}[table["task"]]
        sets = (plain["train"], plain["out_of_fold"], folded["cross_validation"])
        figures = " | ".join(f"{one[key]:.3f}" for one in sets)
        fits = folded["cross_validation_seconds"] / folded["train_seconds"]
        yield f"| {table['name']} | {key} | {figures} | {fits:.1f} |"
