"""Each model family on synthetic files, through the command line and through Python.

`SEED` draws the files' shapes, and nothing was tuned on them. Each cell has schuss's time and its
speed-up over the fastest peer. Quality is measured on a second file, and schuss's comes first.

A command's time is the whole process, from a file to a saved model or to predictions. Its reading
time is what remains without training and evaluation. The peer's time is its reading and its work,
plus a second or more to start Python and import it. Vowpal Wabbit, and CRFsuite under a template,
are charged no start-up, since they have programs of their own. That CRFsuite also gets its features
ready-made. The Python lines have the data in memory, apart from photos and fastText's files.

Both sides have their defaults, with these exceptions:

- Image networks and CRFs have the same epochs on both sides, and networks the same batch size.
- Vowpal Wabbit runs without its rescaling of features, which would cost it accuracy here.
- fastText has `-epoch 10 -lr 0.5 -dim 20`.
- Explanations are Shapley values for every row, each of its own model. CatBoost's are exact.
- For reactions, the rows are people in an epidemic, prediction is 1,000 simulations, and pyABC
  stops after 20,000 simulations of its own.
- For noisy counts, the rows are weeks, and pypomp runs as in [that suite](#noisy-counts).
"""

import os
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import wanted
from benchmarks.overview import contest, reactions
from benchmarks.overview.cases import CASES

PACKAGES = (
    "catboost",
    "lightgbm",
    "scikit-learn",
    "vowpalwabbit",
    "torch",
    "python-crfsuite",
    "pyabc",
    "rebop",
    "pypomp",
)
HEADER = (
    "| model, input | rows | through | reading | training | prediction | peer | quality of each |\n"
    "| --- | --: | --- | --: | --: | --: | --- | --- |"
)


def run(scratch: Path) -> Iterator[str]:
    warnings.simplefilter("ignore")
    seed = int(os.environ.get("SEED", 1))
    growths = []
    for case in (case for case in CASES if wanted(case.name)):
        for rows in case.sizes:
            folder = Path(tempfile.mkdtemp(dir=scratch))
            yield from contest.lines(case, rows, seed, folder)
        if "training" in case.stages:
            growths.append(contest.growth(case, rows, seed, folder))
    for people in reactions.SIZES if wanted(reactions.NAME) else ():
        yield from reactions.lines(people, seed, Path(tempfile.mkdtemp(dir=scratch)))
    for rows in reactions.NOISY_SIZES if wanted(reactions.NOISY_NAME) else ():
        yield from reactions.noisy_lines(rows, seed, Path(tempfile.mkdtemp(dir=scratch)))
    yield "\n| training on ten times the rows | time | memory |\n| --- | --: | --: |"
    yield from growths
