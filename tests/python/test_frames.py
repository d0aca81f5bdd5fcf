"""A frame of any library and any types is taken as its own CSV file is."""

import datetime
import io
import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse

import schuss as package
from schuss import Error, Notice, load, train

ROWS = 240
RANDOM = np.random.default_rng(0)
STEPS = pd.Series(RANDOM.integers(0, 40, ROWS))
GAPS = RANDOM.random(ROWS) < 0.1
Y = STEPS + RANDOM.normal(size=ROWS)
DAYS = (pd.Timestamp("2023-01-01") + pd.to_timedelta(9 * STEPS, "D")).mask(GAPS)
MOMENTS = DAYS + pd.to_timedelta(STEPS * 1777, "s")
WAITS = pd.to_timedelta(STEPS * 7001.5 - 9000, "s").mask(GAPS)
WORDS = ("k" + STEPS.astype(str)).mask(GAPS)


def objects(make):
    return pd.Series(
        [None if gap else make(k) for k, gap in zip(STEPS, GAPS, strict=True)], dtype=object
    )


def arrow(values, kind):
    return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values, from_pandas=True).cast(kind)))


COLUMNS = {
    "nullable": STEPS.astype("Int16").mask(GAPS),
    "nullable float": (STEPS / 8).astype("Float32").mask(GAPS),
    "nullable truth": (STEPS > 20).astype("boolean").mask(GAPS),
    "truth objects": objects(lambda k: k > 20),
    "number objects": objects(lambda k: k / 8 if k % 2 else k),
    "infinite": (STEPS / 8).mask(GAPS, np.inf),
    "long": (2**62 + STEPS).astype("Int64").mask(GAPS),
    "decimal": objects(lambda k: Decimal(k) / 4),
    "two decimals": objects(lambda k: Decimal("2.50") * (k > 20)),
    "numerals": objects(lambda k: f"${k + 1},000"),
    "padded": objects("{:03}".format),
    "digit dates": DAYS.dt.strftime("%Y%m%d").fillna("0").astype(int),
    "string": WORDS.astype("string[python]"),
    "categorical": WORDS.astype("category"),
    "categorical days": DAYS.astype("category"),
    "intervals": pd.cut(STEPS.mask(GAPS), 5),
    "day": DAYS,
    "coarse": MOMENTS.astype("datetime64[s]"),
    "zoned": MOMENTS.dt.tz_localize("UTC").dt.tz_convert("America/Lima"),
    "date objects": objects(lambda k: datetime.date(2020, 1 + k % 12, 1 + k // 2)),
    "time": objects(lambda k: datetime.time(k // 2, k)),
    "timedelta": WAITS,
    "whole days": pd.to_timedelta(STEPS, "D"),
    "timedelta objects": objects(lambda k: datetime.timedelta(hours=3 * k)),
    "month": DAYS.dt.to_period("M"),
    "quarter": DAYS.dt.to_period("Q"),
    "year": objects(lambda k: pd.Period(str(1990 + k), "Y")).astype("period[Y]"),
    "sparse": (STEPS * (STEPS > 30)).astype("Sparse[int]"),
    "sparse float": (STEPS / 8).mask(GAPS).astype("Sparse[float]"),
    "arrow int": arrow(STEPS.mask(GAPS), pa.int32()),
    "arrow truth": arrow(objects(lambda k: k > 20), pa.bool_()),
    "arrow string": arrow(WORDS, pa.string()),
    "arrow dictionary": arrow(WORDS, pa.dictionary(pa.int32(), pa.string())),
    "arrow decimal": arrow(objects(lambda k: Decimal(k) / 4), pa.decimal128(9, 2)),
    "arrow date32": arrow(DAYS, pa.date32()),
    "arrow date64": arrow(DAYS, pa.date64()),
    "arrow timestamp": arrow(MOMENTS, pa.timestamp("ns", "Asia/Tokyo")),
    "arrow duration": arrow(WAITS, pa.duration("ms")),
    "arrow time": arrow(objects(lambda k: datetime.time(k // 2, k)), pa.time32("s")),
    "arrow null": arrow([None] * ROWS, pa.null()),
}
# Arrow has no such types, or keeps them as pandas' private extensions.
PANDAS_ONLY = [
    "intervals",
    "month",
    "quarter",
    "year",
    "sparse",
    "sparse float",
    "categorical days",
]
QUICK = {"model": "least-squares", "epochs": 3, "label": "y"}

pytestmark = pytest.mark.filterwarnings("ignore::schuss.Notice")


def words_of(options):
    return [f"--{name}={value}" for name, value in options.items()]


def printed(schuss, model, file="a.csv"):
    return pd.read_csv(io.StringIO(schuss("predict", model, file).stdout)).prediction


def notices_of(work):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", Notice)
        return work(), [str(warning.message).removeprefix("X") for warning in caught]


@pytest.mark.parametrize("library", ["pandas", "arrow", "polars"])
def test_every_type_of_column_gives_the_model_of_its_file(schuss, tmp_path, library):
    frame = pd.DataFrame(COLUMNS).assign(y=Y)
    frame = frame if library == "pandas" else frame.drop(columns=PANDAS_ONLY)
    frame.to_csv(tmp_path / "a.csv", index=False)
    if library != "pandas":
        frame = pa.Table.from_pandas(frame)
        frame = pl.from_arrow(frame) if library == "polars" else frame
    told = schuss("train", "a.csv", *words_of(QUICK), "-o", "command").stderr
    trained, notices = notices_of(lambda: train(frame, **QUICK))
    trained.save(tmp_path / "python")
    assert len(notices) == told.count("a.csv")
    info = schuss("info", "command").stdout
    assert "timedelta: time, as a number" in info
    assert schuss("info", "python").stdout == info
    expected = printed(schuss, "command")
    assert np.corrcoef(expected, Y)[0, 1] > 0.9
    np.testing.assert_allclose(printed(schuss, "python"), expected, atol=1e-3)
    for model in (trained, load(tmp_path / "command")):
        np.testing.assert_allclose(model.predict(frame), expected, atol=1e-3)


@pytest.mark.parametrize("name", ["day", "timedelta", "arrow date32", "decimal", "nullable"])
def test_any_column_may_be_used_as_categories(schuss, tmp_path, name):
    frame = pd.DataFrame({"x": COLUMNS[name], "y": Y})
    frame.to_csv(tmp_path / "a.csv", index=False)
    options = QUICK | {"categorical": "x"}
    schuss("train", "a.csv", *words_of(options), "-o", "command")
    for model in (train(frame, **options), load(tmp_path / "command")):
        np.testing.assert_allclose(model.predict(frame), printed(schuss, "command"), atol=1e-4)


def test_categorical_numbers_are_codes():
    codes = pd.Series([10001, 60601, 94110] * 40, dtype="category")
    model = train(pd.DataFrame({"c": codes}), codes == 60601, model="logistic")
    assert model.tensors()["weight"].shape == (1, 3)


def test_durations_are_read_to_the_second(schuss):
    rows = {"-1 days +23:00:00": -1, "2 days 07:30:00": 55.5, "1 day, 2:00:00": 26, "3 days": 72}
    text = "wait,y\n" + "".join(f'"{wait}",{hours}\n' for wait, hours in rows.items()) * 30
    options = ("--model", "least-squares", "--scale", "standard", "--l2", 0, "--epochs", 300)
    schuss("train", "-", *options, "-o", "model", input=text)
    later = schuss("predict", "model", "-", input="wait\n55:30:00\n26:00:00\n").stdout
    assert [float(x) for x in later.split()[1:]] == pytest.approx([55.5, 26], abs=0.1)


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_a_model_finds_its_labels_weights_and_missing_values_in_a_frame(schuss, tmp_path, library):
    labels = pd.Series(np.where(Y > 20, "high", "low")).mask(np.arange(ROWS) % 17 == 0)
    frame = pd.DataFrame({"y": labels, "x": STEPS.mask(GAPS, -999), "w": 1 + STEPS % 3})
    frame = frame.assign(word=WORDS.fillna("unknown"))
    frame.to_csv(tmp_path / "a.csv", index=False)
    options = {"label": "y", "weight": "w", "model": "logistic", "epochs": 2}
    schuss("train", "a.csv", *words_of(options), "--missing=-999,unknown", "-o", "command")
    expected = schuss.json("eval", "command", "a.csv")
    rows = library(frame)
    trained, notices = notices_of(lambda: train(rows, missing=[-999, "unknown"], **options))
    assert ": the label is missing in 15 of 240 rows, which do not count" in notices
    for model in (trained, load(tmp_path / "command")):
        assert model.evaluate(rows)["loss"] == pytest.approx(expected["loss"])
        assert model.score(rows) == expected["accuracy"]


def test_a_frame_fits_a_model_of_a_file_without_a_header(schuss, tmp_path):
    pd.DataFrame({"a": STEPS / 2, "b": WORDS, "y": Y}).to_csv(
        tmp_path / "a.csv", index=False, header=False
    )
    schuss("train", "a.csv", "--model", "lasso", "--epochs", 2, "-o", "model")
    frame = pd.read_csv(tmp_path / "a.csv", header=None)
    for rows in (frame, frame[[0, 1]]):
        predicted = load(tmp_path / "model").predict(rows)
        np.testing.assert_allclose(predicted, printed(schuss, "model"), atol=1e-4)


def test_empty_rows_are_no_part_of_training():
    frame = pd.DataFrame({"x": STEPS / 2, "word": WORDS})
    padded = frame.reindex([-1, *frame.index[:100], -2, *frame.index[100:]])
    clean, found = (train(rows, model="kmeans", epochs=2) for rows in (frame, padded))
    np.testing.assert_array_equal(found.tensors()["centres"], clean.tensors()["centres"])
    assert len(found.predict(padded)) == ROWS + 2


def test_a_stray_word_and_a_row_of_totals_are_told_of_as_in_a_file():
    frame = pd.DataFrame({"item": WORDS.fillna("k"), "x": STEPS / 2, "y": Y.abs()})
    totals = pd.DataFrame({"item": ["Total"], "x": [frame.x.sum()], "y": [frame.y.sum()]})
    with pytest.warns(Notice, match="totals"):
        model = train(pd.concat([frame, totals]), **QUICK)
    np.testing.assert_array_equal(model.predict(frame), train(frame, **QUICK).predict(frame))
    frame["x"] = frame.x.astype(object).mask(frame.index == 7, "seven")
    with pytest.raises(Error, match=r"row 8 .*'seven' is not a number"):
        train(frame, **QUICK)


@pytest.mark.parametrize(
    "form",
    [
        lambda y: np.ma.array(y.mask(GAPS, -999), mask=GAPS),
        lambda y: y.astype("Int64").mask(GAPS),
        lambda y: objects(Decimal),
        lambda y: pl.Series(objects(int).tolist()),
    ],
)
def test_rows_without_a_target_do_not_count(form):
    X = (STEPS / 4).to_numpy()[:, None]
    with pytest.warns(Notice, match=f"label is missing in {GAPS.sum()} of"):
        model = train(X, form(STEPS), model="least-squares", scale="standard")
    assert model.predict([[5.0]])[0] == pytest.approx(20, abs=0.5)


@pytest.mark.parametrize(
    "name",
    [
        "SGDClassifier",
        "SGDRegressor",
        "MLPClassifier",
        "MLPRegressor",
        "NetClassifier",
        "MiniBatchKMeans",
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_no_estimator_takes_the_filler_under_a_mask(name):
    X, y = np.c_[STEPS, Y], (STEPS > 20).to_numpy(int)
    make = getattr(package, name)
    fitted = make().partial_fit(X, y, **({"classes": [0, 1]} if "Class" in name else {}))

    def masked(values):
        return np.ma.array(values, mask=np.broadcast_to(GAPS, values.T.shape).T)

    calls = [
        lambda: make().fit(masked(X), y),
        lambda: make().fit(X, y, sample_weight=masked(np.ones(ROWS))),
        lambda: fitted.partial_fit(masked(X), y),
        lambda: fitted.predict(masked(X)),
        lambda: fitted.score(X, y, sample_weight=masked(np.ones(ROWS))),
    ]
    if name != "MiniBatchKMeans":
        calls += [
            lambda f=f: f(X, masked(y)) for f in (make().fit, fitted.partial_fit, fitted.score)
        ]
    for call in calls:
        with pytest.raises(ValueError, match=r"(?i)nan|None"):
            call()


@pytest.mark.parametrize("model", ["least-squares", "kmeans"])
@pytest.mark.parametrize("learnt_from", [np.asarray, scipy.sparse.csr_array])
def test_a_wide_model_gives_one_answer_however_rows_are_stored(model, learnt_from):
    X = RANDOM.poisson(3, (400, 300)) * (RANDOM.random((400, 300)) < 0.1)
    y = None if model == "kmeans" else X.sum(axis=1) + 0.5
    fitted = train(learnt_from(X), y, model=model, epochs=3)
    dense, sparse = (fitted.decision_function(rows) for rows in (X, scipy.sparse.csr_array(X)))
    np.testing.assert_allclose(dense, sparse, rtol=1e-4)


def test_categories_may_be_views_of_strings():
    """That is how Polars hands them to Arrow."""
    names = pa.array(["low", "high"], pa.string_view())
    level = pa.DictionaryArray.from_arrays(pa.array(STEPS // 20, pa.uint32()), names)
    frame = pa.table({"level": level, "y": STEPS // 20})
    assert np.array_equal(train(frame, label="y").predict(frame).astype(int), STEPS // 20)


NOISE = np.random.default_rng(1).normal(size=(ROWS, 20))
EMBEDDINGS = {
    "list": pa.array(NOISE.tolist()),
    "pair": pa.array(NOISE[:, :2].tolist(), pa.list_(pa.float32(), 2)),
}


@pytest.mark.parametrize("form", ["arrow", "polars", "pandas", "parquet"])
@pytest.mark.parametrize("kind", EMBEDDINGS)
def test_a_column_of_embeddings_is_refused_unless_ignored(tmp_path, kind, form):
    table = pa.table({"steps": STEPS, "odd": EMBEDDINGS[kind], "y": Y})
    pq.write_table(table, path := tmp_path / "a.parquet")
    data = {"arrow": table, "polars": pl.from_arrow(table), "pandas": table.to_pandas()}.get(
        form, path
    )
    with pytest.raises(Error, match="the column 'odd' holds lists of numbers"):
        train(data, **QUICK)
    plain = train(table.drop_columns("odd"), **QUICK).predict(table)
    np.testing.assert_allclose(train(data, ignore="odd", **QUICK).predict(data), plain, atol=1e-4)


def test_lists_of_words_are_text_and_a_few_distinct_structs_are_categories():
    words = [[f"w{k % 2}", f"x{i}", f"x{i + 1}"] for i, k in enumerate(STEPS)]
    table = pa.table({"words": words, "pair": [{"a": k // 20, "b": 1} for k in STEPS]})
    table = table.append_column("structs", [[[{"name": word} for word in row] for row in words]])
    for name, y in (("words", STEPS % 2), ("structs", STEPS % 2), ("pair", STEPS // 20)):
        assert train(table.select([name]), y, model="logistic").score(table, y) == 1


def test_a_parquet_file_may_have_lists_of_numbers_as_labels(tmp_path):
    tags = [[k % 3, 10 + k % 2] for k in STEPS]
    pq.write_table(pa.table({"steps": STEPS, "tags": tags}), tmp_path / "a.parquet")
    model = train(tmp_path / "a.parquet", label_separator=",")
    assert model.classes_.tolist() == [0, 1, 2, 10, 11]


class Batch:
    """It has nothing but Arrow's PyCapsule interface."""

    def __init__(self, table):
        self.__arrow_c_array__ = table.combine_chunks().to_batches()[0].__arrow_c_array__


@pytest.mark.parametrize("exported", [lambda table: table.to_reader(max_chunksize=50), Batch])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_what_exports_arrow_is_taken_as_its_table(exported):
    table = pa.table({"steps": STEPS, "word": WORDS})
    for fit in (
        lambda X: train(X, Y, model="least-squares", epochs=3),
        lambda X: package.Regressor(model="least-squares", random_state=0).fit(X, Y),
        lambda X: package.SGDRegressor(random_state=0).fit(X, Y),
        lambda X: package.MLPRegressor(random_state=0).partial_fit(X, Y),
        lambda X: package.MiniBatchKMeans(3, random_state=0).fit(X),
    ):
        found = fit(exported(table)).predict(exported(table))
        np.testing.assert_array_equal(found, fit(table).predict(table))


def test_an_arrow_column_of_texts_is_a_list_and_a_stream_is_read_once():
    texts = [f"one of {word} kind" for word in np.where(Y > 20, "this", "that")]
    assert train(pa.chunked_array([texts]), Y > 20).score(pa.array(texts), Y > 20) == 1
    stream = pa.table({"steps": STEPS, "y": Y}).to_reader()
    model = train(stream, **QUICK)
    with pytest.raises(Error, match="only once"):
        model.predict(stream)


def test_an_arrow_type_that_cannot_be_converted_is_named_by_its_column():
    union = pa.UnionArray.from_sparse(
        pa.array(STEPS % 2, pa.int8()), [pa.array(STEPS), pa.array(Y)]
    )
    with pytest.raises(Error, match="the column 'either'"):
        train(pa.table({"either": union}), Y)
