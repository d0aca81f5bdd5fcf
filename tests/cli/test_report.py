"""The pages of `train --report` and `eval --report`."""

import base64
import html
import io
import re

import numpy as np
from PIL import Image


def cells(table):
    rows = re.findall(r"<tr>(.*?)</tr>", table, re.DOTALL)
    return [[html.unescape(x) for x in re.findall(r"<t[dh][^>]*>([^<]*)", row)] for row in rows]


def section(schuss, title):
    page = (schuss.folder / "page.html").read_text()
    assert not re.search(r"<script|(src|href)=\"(?!data:)", page)
    return page.split(f"<h2>{title}")[1].split("<h2>")[0]


def test_the_matrix_and_the_pictures_are_those_of_the_predictions(schuss):
    images = np.random.default_rng(0).integers(0, 256, (200, 6, 5, 3), dtype=np.uint8)
    labels = np.arange(200) % 4
    parts = {"x_train": images[:120], "y_train": labels[:120]}
    np.savez(schuss.folder / "a.npz", **parts, x_test=images[120:], y_test=labels[120:])
    options = "a.npz", "--model", "logistic", "--epochs", 4
    schuss("train", *options, "-o", "plain")
    schuss("train", *options, "-o", "model", "--report", "page.html")
    assert (schuss.folder / "model").read_bytes() == (schuss.folder / "plain").read_bytes()
    assert section(schuss, "Curves").count("<figure") == 2

    lines = schuss("predict", "model", "a.npz", "--probabilities").stdout.split()[1:]
    output = np.loadtxt(lines, delimiter=",")
    predicted, actual = output[:, 0].astype(int), labels[120:]
    matrix = [
        [int(x.replace("·", "0")) for x in row[1:]]
        for row in cells(section(schuss, "Confusion"))[1:]
    ]
    assert matrix == np.bincount(4 * actual + predicted, minlength=16).reshape(4, 4).tolist()

    mistakes = section(schuss, "Worst")
    worst = output[np.arange(80), 1 + actual].argmin()
    picture = base64.b64decode(re.search(r"base64,([^\"]*)", mistakes)[1], validate=True)
    assert np.array_equal(Image.open(io.BytesIO(picture)), images[120 + worst])
    assert re.search(r"<b>(.*?)</b>", mistakes)[1] == f"{actual[worst]} → {predicted[worst]}"
    schuss("eval", "model", "a.npz", "--report", "page.html")
    assert section(schuss, "Worst").split("</h2>")[1] == mistakes.split("</h2>")[1]


def test_rows_are_shown_as_text_with_the_largest_error_first(schuss):
    kinds = ["<script>a</script>", "b&c"]
    rows = [f"{i % 17},{kinds[i % 2]},{i % 17 + 0.5 + 90 * (i == 40)}" for i in range(200)]
    (schuss.folder / "a.csv").write_text("\n".join(["<img src=x>,kind,y", *rows]))
    schuss("train", "a.csv", "--model", "lasso", "--report", "page.html")
    header, first, *_ = cells(section(schuss, "Worst"))
    assert header[4:] == ["<img src=x>", "kind"]
    assert (first[:2], first[4:]) == (["41", "96.5"], ["6", kinds[0]])


def test_a_report_replaces_no_input_and_fails_before_the_work(schuss, blobs):
    schuss.error("train", blobs, "-o", "model", "--report", "model", status=2)
    assert "no/page.html" in schuss.error("train", blobs, "-o", "model", "--report", "no/page.html")
    assert not (schuss.folder / "model").exists()
    schuss("train", blobs, "--epochs", 1, "-o", "model")
    schuss.error("eval", "model", blobs, "--report", "model", status=2)
