"""Every model family on made-up files: schuss's time, and its ratio to the fastest peer's.

SEED draws other shapes of data, and OVERVIEW_CASES narrows the table by a regular expression.
"""

import os
import re
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

from benchmarks.overview import contest, reactions
from benchmarks.overview.cases import CASES

HEADER = (
    "| model, input | rows | through | reading | training | prediction | peer | quality of each |\n"
    "| --- | --: | --- | --: | --: | --: | --- | --- |"
)


def run(scratch: Path) -> Iterator[str]:
    warnings.simplefilter("ignore")
    seed = int(os.environ.get("SEED", 1))
    wanted = re.compile(os.environ.get("OVERVIEW_CASES", "")).search
    growths = []
    for case in (case for case in CASES if wanted(case.name)):
        for rows in case.sizes:
            folder = Path(tempfile.mkdtemp(dir=scratch))
            yield from contest.lines(case, rows, seed, folder)
        growths.append(contest.growth(case, rows, seed, folder))
    for people in reactions.SIZES if wanted(reactions.NAME) else ():
        yield from reactions.lines(people, seed, Path(tempfile.mkdtemp(dir=scratch)))
    yield "\n| training on ten times the rows | time | memory |\n| --- | --: | --: |"
    yield from growths
