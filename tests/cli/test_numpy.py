"""However NumPy saved the same numbers, they give the same model."""

import io
import zipfile

import numpy as np
import pytest

from benchmarks.images import write_idx

RANDOM = np.random.default_rng(0)
IMAGES = RANDOM.integers(0, 120, (90, 3, 6, 5), dtype=np.uint8)
MATRIX = IMAGES.reshape(90, -1)[:, :7]
LABELS = np.arange(90) % 3
QUICK = ("--model", "logistic", "--epochs", 1)


def outcome(schuss, *data):
    return schuss.json("train", *data, *QUICK)["train"]["loss"]


def save(schuss, **arrays):
    for name, array in arrays.items():
        np.save(schuss.folder / f"{name}.npy", array)


@pytest.mark.parametrize("order", "CF")
def test_every_type_of_number_reads_as_the_table_does(schuss, order):
    np.savetxt(schuss.folder / "table.csv", np.c_[MATRIX, LABELS], "%d", ",")
    expected = outcome(schuss, "table.csv")
    for dtype in [
        "u1",
        "i1",
        "<u2",
        ">i2",
        ">u4",
        "<i4",
        "<u8",
        ">i8",
        "<f2",
        ">f2",
        "<f4",
        ">f4",
        "<f8",
        ">f8",
        "g",
    ]:
        save(schuss, a=MATRIX.astype(dtype, order=order), b=LABELS.astype(dtype))
        assert outcome(schuss, "a.npy", "--labels", "b.npy") == expected, dtype


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (0, 2, 3, 1)])
def test_images_in_any_order_give_the_model_that_idx_gives(schuss, axes, order):
    schuss("train", write_idx(schuss.folder / "idx", IMAGES, LABELS), *QUICK, "-o", "expected")
    save(schuss, X_train=IMAGES.transpose(axes).copy(order), y_train=LABELS)
    schuss("train", "X_train.npy", *QUICK, "-o", "model")
    assert (schuss.folder / "model").read_bytes() == (schuss.folder / "expected").read_bytes()
    save(schuss, one=IMAGES.transpose(axes)[4])
    rows = schuss("predict", "model", "X_train.npy", "--probabilities").stdout.splitlines()
    assert schuss("predict", "model", "one.npy", "--probabilities").stdout.split()[1:] == [rows[5]]


def test_labels_may_be_one_hot_names_or_lines_of_text(schuss):
    names = np.array(["ant", "béé", "猫😀"])[LABELS]
    save(schuss, a=MATRIX, plain=LABELS, column=LABELS[:, None], hot=np.eye(3)[LABELS], names=names)
    save(schuss, raw=np.char.encode(names, "utf-8"))
    (schuss.folder / "bare.txt").write_text("\n".join(names))
    (schuss.folder / "headed.txt").write_text("\n".join(["kind", *names]))
    expected = outcome(schuss, "a.npy", "--labels", "plain.npy")
    for file in ["column.npy", "hot.npy", "names.npy", "raw.npy", "bare.txt", "headed.txt"]:
        assert outcome(schuss, "a.npy", "--labels", file) == expected, file
    for lines, cause in [([0, *LABELS], "91 labels"), ([f"{y},7" for y in LABELS], "2 columns")]:
        (schuss.folder / "bad.txt").write_text("\n".join(map(str, lines)))
        assert cause in schuss.error("train", "a.npy", "--labels", "bad.txt")
    schuss("train", "a.npy", "--labels", "names.npy", *QUICK, "-o", "model")
    header = schuss("predict", "model", "a.npy", "--probabilities").stdout.split()[0]
    assert header == "prediction,p(ant),p(béé),p(猫😀)"


@pytest.mark.parametrize("write", [np.savez, np.savez_compressed])
@pytest.mark.parametrize(
    "names", ["x_train y_train x_test y_test", "train_images train_labels valX valY"]
)
def test_an_archive_holds_a_training_and_a_test_set(schuss, write, names):
    arrays = IMAGES[:60], LABELS[:60], IMAGES[60:], LABELS[60:]
    write(schuss.folder / "all.npz", **dict(zip(names.split(), arrays, strict=True)), notes=[1])
    save(schuss, **dict(zip("abcd", arrays, strict=True)))
    apart = ["a.npy", "--labels", "b.npy", "--test", "c.npy", "--test-labels", "d.npy"]
    expected = schuss.json("train", *apart, *QUICK)
    result = schuss.json("train", "all.npz", *QUICK, "-o", "model")
    assert (result["train"], result["test"]) == (expected["train"], expected["test"])
    assert schuss.json("eval", "model", "all.npz") == expected["test"]


def test_an_archive_with_64_bit_fields_reads(schuss, monkeypatch):
    np.savez(schuss.folder / "short.npz", MATRIX, LABELS)
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    np.savez(schuss.folder / "long.npz", MATRIX, LABELS)
    assert outcome(schuss, "long.npz") == outcome(schuss, "short.npz")


def test_nan_in_a_matrix_is_a_missing_value(schuss):
    gaps = np.where(MATRIX > 100, np.nan, MATRIX)
    np.savetxt(schuss.folder / "table.csv", np.c_[gaps, LABELS], "%g", ",")
    np.savez(schuss.folder / "gaps.npz", X=gaps, y=LABELS)
    assert outcome(schuss, "gaps.npz") == outcome(schuss, "table.csv")


def test_what_cannot_be_used_is_refused_with_the_cause(schuss):
    for arrays, cause in [
        ({"x": MATRIX.astype(object), "y": LABELS}, "pickled"),
        ({"x": MATRIX.astype(complex), "y": LABELS}, "<c16"),
        ({"x": MATRIX, "y": LABELS[1:]}, "90 rows, but a.npz:y.npy has 89 labels"),
        ({"x": MATRIX, "y": MATRIX}, "one 1 in each row"),
        ({"x": np.where(IMAGES > 0, 1, np.nan), "y": LABELS}, "not a finite number"),
        ({"p": MATRIX, "q": MATRIX, "r": LABELS}, "p, q, r"),
        ({"x": MATRIX}, "--labels"),
    ]:
        np.savez(schuss.folder / "a.npz", **arrays)
        assert cause in schuss.error("train", "a.npz")
    with open(schuss.folder / "huge.npy", "wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (10**9, 10**9)}
        np.lib.format.write_array_header_1_0(file, header)
    assert "header claims" in schuss.error("train", "huge.npy")


def test_damage_to_an_archive_never_changes_the_result_in_silence(schuss):
    whole = io.BytesIO()
    np.savez(whole, x=MATRIX, y=LABELS.astype("u1"))
    file = schuss.folder / "a.npz"
    file.write_bytes(whole.getvalue())
    expected = schuss("train", "a.npz", *QUICK, "-o", "model").stdout.splitlines()[-1]
    for place in range(4, len(whole.getvalue()), 23):
        damaged = bytearray(whole.getvalue())
        damaged[place] ^= 0x55
        file.write_bytes(damaged)
        process = schuss.start("train", "a.npz", *QUICK)
        output, _ = process.communicate()
        assert process.returncode == 1 or output.splitlines()[-1] == expected


def test_every_header_that_numpy_takes_is_taken(schuss):
    def write(header, version=1):
        length = len(header).to_bytes(2 if version == 1 else 4, "little")
        start = b"\x93NUMPY" + bytes([version, 0]) + length + header.encode()
        (schuss.folder / "a.npy").write_bytes(start + (MATRIX > 60).tobytes())

    save(schuss, a=MATRIX > 60, b=LABELS)
    expected = outcome(schuss, "a.npy", "--labels", "b.npy")
    for version, descr in [(1, "i1"), (2, "=i1"), (3, "?"), (1, "|b1")]:
        write(f'{{"shape":(90, 7,),"fortran_order" : False,\n "descr":"{descr}"}}\n', version)
        assert np.array_equal(np.load(schuss.folder / "a.npy"), MATRIX > 60)
        assert outcome(schuss, "a.npy", "--labels", "b.npy") == expected
    for version, order, cause in [(4, False, "version"), (1, 1, "header")]:
        write(repr({"shape": (90, 7), "fortran_order": order, "descr": "i1"}), version)
        assert cause in schuss.error("train", "a.npy", "--labels", "b.npy")
