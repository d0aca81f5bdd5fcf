"""Small files for the tests of streaming and of ranks."""

import json
import signal
import time

import numpy as np
import pandas as pd
from safetensors.numpy import load_file


def write_sparse(path, rows, sort=False, first_index=1):
    """Two classes from a noisy linear rule, on rows of length 1 among 2,000 columns."""
    random = np.random.default_rng(0)
    rule = random.normal(size=2000)
    indices = np.sort(random.integers(0, 200, (rows, 10)) + 200 * np.arange(10))
    values = random.uniform(0.2, 1, (rows, 10))
    values /= np.linalg.norm(values, axis=1, keepdims=True)
    labels = np.where((rule[indices] * values).sum(axis=1) > random.normal(0, 0.5, rows), 1, -1)
    cells = np.empty((rows, 21))
    cells[:, 0], cells[:, 1::2], cells[:, 2::2] = labels, indices + first_index, values
    order = np.argsort(labels, kind="stable") if sort else np.arange(rows)
    np.savetxt(path, cells[order], "%d" + " %d:%.3f" * 10)
    return path


def table_lines(rows):
    """A header, then a row number, two numbers, a category and a class, with some cells missing."""
    random = np.random.default_rng(0)
    a, b, noise = random.normal(size=(3, rows))
    kinds = random.integers(0, 5, rows)
    labels = np.where(a - b + kinds % 2 + noise / 2 > 0.5, "yes", "no")
    return ["n,a,b,kind,y"] + [
        f"{i},{a[i]:.3f},{'' if i % 50 == 7 else round(b[i], 3)},k{kinds[i]},"
        + ("" if i % 100 == 3 else labels[i])
        for i in range(rows)
    ]


def write_lines(path, lines, end="\n"):
    path.write_bytes("".join(line + end for line in lines).encode())
    return path


def write_sentences(path, sentences):
    """Noun phrases and verbs, in CoNLL's columns. Some words can be either."""
    random = np.random.default_rng(0)
    lines = []
    for _ in range(sentences):
        for _ in range(random.integers(1, 4)):
            noun, second, verb = random.integers(0, 60, 3)
            lines += [f"w{noun} N B-NP"] + [f"w{second} N I-NP"] * (second % 2)
            lines += [f"w{verb + 30} {'V' if verb % 5 else 'N'} {'B-VP' if verb % 7 else 'O'}"]
        lines.append("")
    return write_lines(path, lines)


def largest_difference(first, second):
    """Between the weights in two model files."""
    first, second = load_file(first), load_file(second)
    assert first.keys() == second.keys()
    return max(np.abs(first[name] - second[name]).max() for name in first)


def policies(rows, seed):
    """Counts, costs and prices that follow the columns a, b and c, beside their true means."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.uniform(-1.5, 1.5, (rows, 3)), columns=["a", "b", "c"])
    frame["years"] = random.uniform(0.1, 3, rows)
    frame["log_years"] = np.log(frame.years)
    frame["expected_claims"] = frame.years * np.exp(0.6 * frame.a - 0.4 * frame.b - 0.5)
    frame["claims"] = random.poisson(frame.expected_claims)
    frame["cost"] = random.gamma(2 * frame.claims, 500)
    frame["centre"] = 2e5 + 4e4 * frame.a - 2e4 * frame.c
    frame["spread"] = 1e4 * (2 + frame.b)
    frame["price"] = random.normal(frame.centre, frame.spread)
    frame["size"] = 0.01 * frame.b + 0.001 * random.normal(size=rows)
    return frame


def until_interrupted(schuss, command, checkpoint):
    """Runs until the checkpoint is written anew, and then presses Ctrl-C. Returns the output if the
    fit ended all the same."""

    def version():
        return checkpoint.stat().st_mtime_ns if checkpoint.exists() else None

    before, process = version(), schuss.start(*command, "--json")
    while process.poll() is None and version() == before:
        time.sleep(0.002)
    process.send_signal(signal.SIGINT)
    stdout, stderr = process.communicate()
    assert stdout or (process.returncode == 130 and "--resume state" in stderr), stderr
    return json.loads(stdout) if stdout else None
