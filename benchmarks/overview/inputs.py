"""Made-up files. The seed decides their shape and their rule, and `part` only the rows."""

import gzip
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import scipy.sparse
from PIL import Image
from sklearn.datasets import dump_svmlight_file

from benchmarks import flows, texts

TEMPLATE = "U00:%x[-1,0]\nU01:%x[0,0]\nU02:%x[1,0]\nU03:%x[0,1]\nU04:%x[-1,1]/%x[0,1]\nB\n"


def generators(seed: int, part: int) -> tuple[np.random.Generator, np.random.Generator]:
    return np.random.default_rng(seed), np.random.default_rng([seed, part + 1])


def documents(path: Path, rows: int, seed: int, part: int) -> None:
    """LIBSVM: bags of words of unit length, in two classes."""
    rule, random = generators(seed, part)
    vocabulary, length = int(rule.integers(20_000, 200_000)), int(rule.integers(20, 60))
    words = (vocabulary ** random.random((rows, length))).astype(np.int32) - 1
    words[0, 0] = vocabulary - 1
    starts = np.arange(0, rows * length + 1, length)
    x = scipy.sparse.csr_matrix((np.full(words.size, length**-0.5), words.ravel(), starts))
    x.sum_duplicates()
    x.data = x.data.round(4)
    signal = x @ rule.normal(size=vocabulary)
    y = np.where(signal + 0.3 * random.normal(size=rows) > np.median(signal), 1, -1)
    dump_svmlight_file(x, y, str(path), zero_based=False)


def grouped_numbers(rule: np.random.Generator, random: np.random.Generator, rows: int) -> Any:
    centres = rule.normal(size=(30, rule.integers(12, 40)))
    x = centres[random.integers(len(centres), size=rows)]
    return (0.7 * (x + random.normal(size=x.shape))).round(4)


def measurements(path: Path, rows: int, seed: int, part: int) -> None:
    """CSV: numbers of one scale that fall into groups, and a number to predict."""
    rule, random = generators(seed, part)
    x = grouped_numbers(rule, random, rows)
    y = x @ rule.normal(size=x.shape[1]) + random.normal(size=rows)
    pl.DataFrame(x).with_columns(label=y.round(3)).write_csv(path)


def mixed_columns(rule: np.random.Generator, random: np.random.Generator, rows: int) -> Any:
    """Numbers of unlike scales and categories, and four scores that are not linear in them."""
    x = grouped_numbers(rule, random, rows)
    hidden = x @ rule.normal(size=(x.shape[1], 8)) / np.sqrt(x.shape[1])
    table = pl.DataFrame(x * 10.0 ** rule.integers(0, 4, x.shape[1])).select(pl.all().round(4))
    for column, kinds in enumerate(rule.integers(3, 30, 4)):
        codes = random.integers(kinds, size=rows)
        hidden += 0.3 * rule.normal(size=(kinds, 8))[codes]
        table = table.with_columns(pl.Series(f"kind {column}", [f"k{code}" for code in codes]))
    scores = np.abs(hidden) @ rule.normal(size=(8, 4))
    return table, scores - scores.mean(0)


def customers(path: Path, rows: int, seed: int, part: int, classes: int = 4) -> None:
    """CSV: mixed columns, and a class."""
    rule, random = generators(seed, part)
    table, scores = mixed_columns(rule, random, rows)
    chosen = (scores + 0.2 * random.gumbel(size=scores.shape))[:, :classes].argmax(1)
    table.with_columns(label=pl.Series([f"c{i}" for i in chosen])).write_csv(path)


def claims(path: Path, rows: int, seed: int, part: int) -> None:
    """CSV: mixed columns, and a count."""
    rule, random = generators(seed, part)
    table, scores = mixed_columns(rule, random, rows)
    counts = random.poisson(10 * np.exp(0.5 * scores[:, 0] / scores[:, 0].std()))
    table.with_columns(label=counts).write_csv(path)


def messages(path: Path, rows: int, seed: int, part: int) -> None:
    """fastText's format: words that follow Zipf's law, a third of them shifted by the topic."""
    rule, random = generators(seed, part)
    topics, size, length = rule.integers((10, 10_000, 10), (100, 50_000, 25))
    letters = np.array(list(texts.LATIN))
    words = np.array(["".join(rule.choice(letters, n)) for n in rule.integers(3, 9, size)])
    topic = random.integers(topics, size=(rows, 1))
    ranks = (size ** random.random((rows, length))).astype(int)
    shifts = (random.random(ranks.shape) < 0.3) * rule.integers(size, size=topics)[topic]
    lines = zip(topic.ravel().tolist(), words[(ranks + shifts) % size].tolist(), strict=True)
    texts.write_labelled(path, (([f"t{own}"], " ".join(line)) for own, line in lines))


def photos(path: Path, rows: int, seed: int, part: int) -> None:
    """A folder of JPEG files: smooth blotches, under faint stripes in one of five directions."""
    rule, random = generators(seed, part)
    width, height = (int(side) for side in rule.integers(300, 600, 2))
    y, x = np.ogrid[:height, :width]
    for row in range(rows):
        angle = np.pi * (row % 5 + random.normal(0, 0.2)) / 5
        stripes = np.sin((x * np.cos(angle) + y * np.sin(angle)) / random.uniform(2, 6))
        blotches = Image.fromarray(random.integers(30, 225, (24, 24, 3), np.uint8))
        values = np.asarray(blotches.resize((width, height))) + 15 * stripes[..., None]
        (folder := path / str(row % 5)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(values.clip(0, 255).astype(np.uint8)).save(folder / f"{row}.jpg")


def pictures(path: Path, rows: int, seed: int, part: int) -> None:
    """A folder of colour PNG files: one of six small patterns, somewhere in noise."""
    rule, random = generators(seed, part)
    side, patterns = int(rule.integers(20, 33)), rule.normal(size=(6, 5, 5, 3))
    for kind in range(len(patterns)):
        (path / str(kind)).mkdir(parents=True)
    for row in range(rows):
        kind, (top, left) = row % len(patterns), random.integers(side - 4, size=2)
        values = random.normal(size=(side, side, 3))
        values[top : top + 5, left : left + 5] += 2 * patterns[kind]
        pixels = (128 + 24 * values).clip(0, 255).astype(np.uint8)
        Image.fromarray(pixels).save(path / str(kind) / f"{row}.png", compress_level=1)


def sentences(path: Path, rows: int, seed: int, part: int, joined: bool = False) -> None:
    """Gzipped CoNLL from a hidden Markov model: a word, a hint (maybe as a suffix) and a tag."""
    rule, random = generators(seed, part)
    kinds = int(rule.integers(8, 30))
    moves = rule.dirichlet(np.full(kinds, 0.3), kinds).cumsum(1)
    tags = [random.integers(kinds, size=rows)]
    while len(tags) < 40:
        tags.append((moves[tags[-1], :-1] < random.random((rows, 1))).sum(1))
    tag = np.array(tags).T
    word = (5000 ** random.random(tag.shape)).astype(int) + 7 * tag
    hint = np.where(random.random(tag.shape) < 0.6, tag // 2, random.integers(15, size=tag.shape))
    gap = "" if joined else "\t"
    text = "".join(
        "".join(f"w{w}{gap}h{h}\tT{t}\n" for w, h, t in tokens[:length]) + "\n"
        for tokens, length in zip(
            np.stack([word, hint, tag], 2).tolist(), random.integers(4, 40, rows), strict=True
        )
    )
    path.write_bytes(gzip.compress(text.encode(), 1))
    (path.parent / "template").write_text(TEMPLATE)


def connections(path: Path, rows: int, seed: int, part: int) -> None:
    """Zeek's conn.log: an office's flows, and then a port scan."""
    labelled = [flow | {"label": "benign"} for flow in flows.office(rows - rows // 50, seed + part)]
    scan = flows.probes(rows // 50, flows.START + len(labelled) / 10)
    labelled += [flow | {"label": "scan"} for flow in scan]
    path.write_text(flows.zeek_log(labelled, [*flows.FIELDS, "label"]))
