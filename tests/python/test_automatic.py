"""Classifier and Regressor, and the kinds of data that they and `train` take."""

import io
import re
import sys
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

import schuss as package
from schuss import Classifier, Error, Notice, Regressor, audit, load, train
from schuss import __main__ as command

pytestmark = pytest.mark.filterwarnings("ignore::schuss.Notice")


@pytest.fixture
def people():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": random.integers(18, 80, 400),
            "spend": random.lognormal(3, 1, 400).round(2),
            "town": random.choice(["Oslo", "Bern", "Rome"], 400),
        }
    )
    frame.loc[::17, "spend"] = np.nan
    return frame.assign(churn=np.where((frame.age > 50) ^ (frame.town == "Oslo"), "yes", "no"))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [Classifier, Regressor])
def test_check_estimator(kind):
    reason = "as for any model trained by SGD, a weight of 2 is one long step"
    expected = {
        f"check_sample_weight_equivalence_on_{form}_data": reason for form in ("dense", "sparse")
    }
    results = check_estimator(kind(), expected_failed_checks=expected, on_fail=None)
    assert not {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert sum(result["status"] == "passed" for result in results) > 45


def test_it_is_the_model_of_the_command_line(schuss, people):
    people.to_csv(schuss.folder / "people.csv", index=False)
    schuss("train", "people.csv", "-o", "model")
    X, y = people.drop(columns="churn"), people.churn
    expected = load(schuss.folder / "model").predict_proba(X)
    np.testing.assert_allclose(Classifier().fit(X, y).predict_proba(X), expected, atol=1e-6)
    assert cross_val_score(Classifier(), X, y, cv=3, scoring="roc_auc").min() > 0.98


def test_every_form_of_a_table_gives_one_model(tmp_path, people):
    people.to_csv(tmp_path / "a.csv", index=False)
    people.to_parquet(tmp_path / "a.parquet")
    people.to_excel(tmp_path / "a.xlsx", index=False, startrow=2, startcol=0)
    forms = [tmp_path / "a.csv", str(tmp_path / "a.parquet"), tmp_path / "a.xlsx"]
    forms += [pl.from_pandas(people), people.to_dict("records"), people.to_dict("list")]
    expected = Classifier(label="churn").fit(people).predict_proba(people)
    for form in forms:
        model = Classifier(label="churn").fit(form)
        np.testing.assert_allclose(model.predict_proba(form), expected, atol=1e-6)
        assert model.score(people, people.churn) == model.model_.score(form) > 0.95
    for row in (people.iloc[1], people.iloc[1].to_dict()):
        np.testing.assert_allclose(model.predict_proba(row), expected[1:2], atol=1e-6)
    assert model.importance(people) == model.model_.importance(people)
    with pytest.raises(Error, match="label='churn'"):
        train(people, "churn")


@pytest.mark.parametrize("container", [list, np.array, pd.Series])
def test_texts(container):
    texts = [f"a {word} film" for word in ("good", "fine", "bad", "dull")] * 10
    model = Classifier().fit(container(texts), [1, 1, 0, 0] * 10)
    assert model.predict(container(["so good", "too dull"])).tolist() == [1, 0]


@pytest.mark.parametrize(
    "classes", [[False, True], [2, 10], [-1.0, 1.0], ["10", "2"], ["NA", "no"], [" <=50K", " >50K"]]
)
@pytest.mark.parametrize("dtype", [None, object])
def test_classes_keep_their_type_and_order(classes, dtype):
    X = np.linspace(0, 1, 60)[:, None]
    y = np.array(classes, dtype)[(X[:, 0] > 0.5) * 1]
    model = Classifier().fit(X, y)
    assert model.classes_.tolist() == classes
    assert model.predict([[0.1], [0.9]]).tolist() == classes


def test_scikit_learns_habits(people):
    X, y = people.drop(columns="churn"), people.churn
    quick = Classifier(effort=0.1)
    assert quick.fit(X.to_numpy(), y).score(X.to_numpy().tolist(), y) > 0.9
    assert cross_val_score(Classifier(label="churn"), people, y, cv=2).min() > 0.8
    assert Classifier(label="churn").fit(people).score(people) > 0.9
    assert not hasattr(Classifier(model="svm"), "predict_proba")
    assert quick.fit(X, y).explain(X.iloc[[7, 3]]).to_frame().index.tolist() == [7, 3]

    tuned = Classifier(warm_start=True, options={"threshold": "f1", "positive": False})
    threshold = tuned.fit(X, y == "yes").model_.threshold
    assert tuned.fit(X, y == "yes").model_.threshold == threshold
    assert train(people, init=train(people, label="churn")).score(people) > 0.9


def test_a_warm_start_takes_in_a_class_and_a_column(people):
    model = Classifier(label="churn", warm_start=True).fit(people.drop(columns="town"))
    later = people.assign(churn=people.churn.mask(people.age < 25, "new"))
    assert model.fit(later).classes_.tolist() == ["new", "no", "yes"]
    assert model.score(later, later.churn) > 0.9


@pytest.mark.parametrize("name", ["SGDClassifier", "MLPClassifier", "NetClassifier"])
def test_partial_fit_takes_in_columns_categories_and_classes(name):
    random = np.random.default_rng(0)

    def part(is_late):
        x, z = random.normal(size=(2, 200))
        town = random.choice(list("abc" if is_late else "ab"), 200)
        frame = pd.DataFrame({"x": 500 + 100 * x, "town": town})
        y = (x + (3 * z if is_late else 0) > 0) * 1
        return (
            (frame.assign(z=1e4 + 50 * z), np.where(town == "c", 2, y)) if is_late else (frame, y)
        )

    model = getattr(package, name)(random_state=0)
    for _ in range(30):
        model.partial_fit(*part(False), classes=[0, 1])
    X, y = part(False)
    model.partial_fit(*(values[:2] for values in part(True)), classes=[0, 1, 2])
    assert model.score(X.assign(z=1e4), y) > 0.85
    for _ in range(150):
        model.partial_fit(*part(True))
    assert model.classes_.tolist() == [0, 1, 2]
    assert model.feature_names_in_.tolist() == ["x", "town", "z"]
    assert model.score(*part(True)) > 0.9


def test_info_report_and_audit_are_the_command_lines(schuss, people):
    people.loc[7, "churn"] = "yes" if people.churn[7] == "no" else "no"
    people.to_csv(schuss.folder / "people.csv", index=False)
    model = train(people, label="churn")
    model.save(schuss.folder / "model")
    assert model.info() == schuss.json("info", "model")
    model.report(people).save(schuss.folder / "report.html")
    assert "ROC" in (schuss.folder / "report.html").read_text()
    ranking = audit(people, label="churn")
    expected = pd.read_csv(io.StringIO(schuss("audit", "people.csv").stdout))
    assert ranking.index.tolist() == (expected.row - 1).tolist()
    assert 7 in ranking.index[:3]


def test_the_wheels_command_reads_parquet_and_excel(schuss, people, monkeypatch, capfd):
    monkeypatch.chdir(schuss.folder)
    monkeypatch.setattr(command, "_PROGRAM", str(schuss.program))
    monkeypatch.setattr(command.signal, "signal", lambda *_: None)

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["schuss", *words])
        with pytest.raises(SystemExit) as end:
            command.main()
        return end.value.code

    people.to_csv("a.csv", index=False)
    people.to_parquet("a.parquet")
    people.to_excel("a.xlsx", index=False)
    schuss("train", "a.csv", "-o", "expected")
    assert run("train", "a.parquet", "--test=a.xlsx", "-o", "model") == 0
    assert "test" in capfd.readouterr().out
    assert (schuss.folder / "model").read_bytes() == (schuss.folder / "expected").read_bytes()

    for name in ("a.parquet", "a.xlsx"):
        assert run("train", name, "--label", "absent") == 1
        assert f" {name} has no column 'absent'" in capfd.readouterr().err

    (schuss.folder / "bad.parquet").write_text("a,b")
    assert "cannot read bad.parquet" in run("train", "bad.parquet")
    with pd.ExcelWriter("two.xlsx") as workbook:
        for sheet in ("jan", "feb"):
            people.to_excel(workbook, sheet_name=sheet)
    assert "2 sheets with data (jan, feb)" in run("train", "two.xlsx")


def test_a_folder_of_parquet_parts_is_one_table_under_its_own_name(tmp_path, people):
    (folder := tmp_path / "people.parquet").mkdir()
    people[:150].to_parquet(folder / "part-0.parquet", index=False)
    people[150:].to_parquet(folder / "part-1.parquet", index=False)
    expected = train(people, label="churn").predict_proba(people)
    np.testing.assert_allclose(train(folder).predict_proba(people), expected, atol=1e-6)
    with pytest.raises(Error) as caught:
        train(folder, label="absent")
    assert str(caught.value).startswith(f"{folder} has no column")


def test_a_partition_does_not_become_the_label(tmp_path, people):
    people.to_parquet(tmp_path / "a.parquet", partition_cols=["town"], index=False)
    assert train(tmp_path / "a.parquet").score(people, people.churn) > 0.95
    people.to_parquet(tmp_path / "b.parquet", partition_cols=["churn"], index=False)
    assert train(tmp_path / "b.parquet").score(people, people.churn) > 0.95


def test_hidden_sheets_merged_cells_and_a_codecs_suffix_change_nothing(tmp_path, people):
    people = people.sort_values("town", ignore_index=True)
    people.to_parquet(tmp_path / "a.parquet.gzip", compression="gzip")
    with pd.ExcelWriter(tmp_path / "a.xlsx", engine="openpyxl") as writer:
        people.to_excel(writer, sheet_name="data", index=False, startrow=1, startcol=1)
        column = people.columns.get_loc("town") + 2
        writer.sheets["data"].merge_cells(None, 3, column, 30, column)
        people.to_excel(writer, sheet_name="lists")
        writer.sheets["lists"].sheet_state = "hidden"
    expected = train(people, label="churn").predict_proba(people)
    for name in ("a.parquet.gzip", "a.xlsx"):
        np.testing.assert_allclose(
            train(tmp_path / name).predict_proba(people), expected, atol=1e-6
        )


def test_bad_tables_are_named(people):
    with pytest.raises(Error, match="not as many for 'b'"):
        train({"a": [1, 2], "b": [1]}, [0, 1])
    with pytest.raises(Error, match="item 1 is int"):
        train([{"a": 1}, 2], [0, 1])
    model = Classifier(label="churn").fit(people)
    with pytest.raises(Error, match="town"):
        model.predict({"age": 30, "spend": 1})
    with pytest.warns(Notice, match="Paris"):
        model.predict({"age": 30, "spend": None, "town": "Paris"})


def with_saved_value(path, value):
    """Gives each formula of a workbook from openpyxl that value, but =1 its own."""
    with zipfile.ZipFile(path) as package:
        parts = {name: package.read(name) for name in package.namelist()}
    with zipfile.ZipFile(path, "w") as package:
        for name, part in parts.items():
            saved = re.sub(rb"</f><v ?(/>|></v>)", b"</f>" + value, part)
            package.writestr(name, saved.replace(b"<f>1</f>" + value, b"<f>1</f><v>1</v>"))


@pytest.mark.parametrize("saved", [b"<v/>", b"<v>0</v>"], ids=["openpyxl", "XlsxWriter"])
def test_formulas_that_were_never_calculated_are_not_read_as_values(tmp_path, people, saved):
    path = tmp_path / "a.xlsx"

    def trained(frame):
        frame.to_excel(path, index=False, engine="openpyxl")
        with_saved_value(path, saved)
        return train(path, label="churn", model="logistic").predict_proba(people.assign(more=1))

    with pytest.raises(Error, match="E2, were never calculated"):
        trained(people.assign(more="=2*A2"))
    with pytest.raises(Error, match="E401, were never calculated"):
        trained(people.assign(more=[*range(399), "=2*A2"]))
    expected = trained(people)
    totals = pd.DataFrame([{"age": "=SUM(A2:A401)", "town": "All"}])
    for rows in (people, people.assign(more="=1")):
        np.testing.assert_array_equal(trained(pd.concat([rows.astype(object), totals])), expected)


def test_a_warm_start_takes_a_new_threshold_and_keeps_the_order_of_columns(people):
    X, y = people[["age", "spend"]], people.churn
    model = Classifier(warm_start=True, options={"threshold": 0.9}).fit(X, y)
    model.set_params(options={"threshold": 0.2}).fit(X[["spend", "age"]], y)
    assert model.model_.threshold == 0.2
    assert model.feature_names_in_.tolist() == ["age", "spend"]
    with pytest.warns(Notice, match="keeps the threshold"):
        assert model.set_params(options={"threshold": "f1"}).fit(X, y).model_.threshold == 0.2
