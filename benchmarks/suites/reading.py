"""Seconds to read a CSV file of 500,000 rows from the page cache.

Each is the median of three runs. schuss's time includes starting and ending the program.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.harness import Row, schuss, take_turns

PACKAGES = ("pandas", "polars")
ROWS = 500_000


def tables() -> Iterator[tuple[str, pl.DataFrame]]:
    random = np.random.default_rng(0)
    numbers = pl.DataFrame(random.normal(size=(ROWS, 20)))
    label = pl.Series("label", random.integers(2, size=ROWS))
    yield "20 short decimals", numbers.select(pl.all().round(4)).with_columns(label)
    yield "20 doubles in full", numbers.with_columns(label)

    def words(count: int, form: str) -> pl.Series:
        return pl.Series([form.format(i) for i in range(count)]).sample(
            ROWS, with_replacement=True, seed=count
        )

    mixed = {f"count {i}": pl.Series(random.geometric(10.0**-i, ROWS)) for i in range(1, 7)}
    mixed |= {f"kind {count}": words(count, "kind-{}") for count in (2, 5, 12, 40, 300, 5000)}
    mixed["address"] = words(100_000, "{} High Street, Flat 2")
    yield "counts, categories and quoted text", pl.DataFrame(mixed).with_columns(label)


def our_seconds(path: Path) -> float:
    """The whole command less its training, so the program's start and exit count against it."""
    quickest = ("--model", "logistic", "--scale", "none", "--epochs", 1, "--lr", 1e-9)
    done = schuss("train", path, *quickest, "--json")
    return done.seconds - float(done.json["train_seconds"] + done.json["eval_seconds"])


def peer_seconds(read: Callable[[Path], object], path: Path) -> float:
    start = time.perf_counter()
    read(path)
    return time.perf_counter() - start


def run(scratch: Path) -> Iterator[Row]:
    path = scratch / "table.csv"
    for name, table in tables():
        table.write_csv(path)
        seconds = take_turns(
            {
                "schuss": partial(our_seconds, path),
                "pandas": partial(peer_seconds, pd.read_csv, path),
                "Polars": partial(peer_seconds, pl.read_csv, path),
            }
        )
        size = f"{path.stat().st_size / 1e6:.0f} MB"
        for peer in ("pandas", "Polars"):
            yield Row(name, seconds["schuss"], peer, seconds[peer], "s", size)
