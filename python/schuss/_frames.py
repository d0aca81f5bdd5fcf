"""Turns the columns of pandas, Polars and Arrow into the library's.

Numbers and dates go as numbers. Anything else goes as the text that a CSV file would have for it.
"""

import sys
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from schuss._core import Column, ColumnUse, Error

Array: TypeAlias = NDArray[Any]

_LARGEST_EXACT = 2**53  # A float64 would round larger whole numbers, which may be codes.
_SET_MARK = "\x01"  # As in data/label_sets.h.
_FEW = 64  # Up to so many values, a list is quicker to go through than an array.
_WHOLE = (int, np.integer, Decimal)
_NUMBERS = (float, np.floating, *_WHOLE)


class ColumnMaker(NamedTuple):
    name: str
    #: NUMBER takes numbers as they are. With AUTO, they may prove to be identifiers or dates.
    numbers: ColumnUse = ColumnUse.AUTO
    #: For a column that is used as categories or text, where dates must be spelt out.
    spelt: bool = False
    #: Otherwise they are numbers of seconds.
    durations_as_text: bool = False
    #: Whether these are labels, of which a row may have a list.
    has_labels: bool = False

    def of_pandas(self, array: Any) -> Column:
        """From the array behind a Series."""
        pandas, dtype = sys.modules["pandas"], array.dtype
        if dtype.kind in "Mm" and self.spelt:
            codes, entries = pandas.Series(array).factorize()
            return self._coded(codes, entries.astype(str), ColumnUse.AUTO)
        if isinstance(dtype, np.dtype):
            return self.of_array(np.asarray(array))
        if isinstance(dtype, pandas.StringDtype) and (
            len(array) <= _FEW or dtype.storage == "python"
        ):
            return Column.of_objects(self.name, array.tolist(), _text_of, ColumnUse.AUTO)
        if isinstance(dtype, pandas.CategoricalDtype):
            if len(array) <= _FEW and dtype.categories.dtype.kind == "O":
                return Column.of_objects(self.name, array.tolist(), _text_of, ColumnUse.CATEGORY)
            return self._coded(array.codes, dtype.categories.astype(str), ColumnUse.CATEGORY)
        refuse_complex(dtype)
        if isinstance(dtype, pandas.SparseDtype):
            return self.of_array(np.asarray(array))
        if isinstance(dtype, pandas.ArrowDtype) and dtype.kind != "U":
            return self.of_foreign(array.__arrow_array__())
        if dtype.kind == "M":
            return self.of_pandas(array.tz_convert(None))  # In UTC, as in a file.
        if dtype.kind in "iuf":
            values = array.to_numpy(np.float64, na_value=np.nan)
            return self.of_array(array.to_numpy(object) if has_long(values) else values)
        codes, entries = array.factorize()
        use = self.numbers if dtype.kind == "b" else ColumnUse.AUTO
        return self._coded(codes, entries.to_numpy(object), use)

    def of_foreign(self, column: Any) -> Column:
        """From Arrow, Polars, or any library whose columns NumPy can convert."""
        if hasattr(column, "to_pylist"):
            categorical = sys.modules["pyarrow"].types.is_dictionary(column.type)
            as_array, as_list = partial(column.to_numpy, zero_copy_only=False), column.to_pylist
        elif hasattr(column, "to_list"):
            categorical = str(column.dtype).lower().startswith(("categor", "enum"))
            as_array, as_list = column.to_numpy, column.to_list
        else:
            return self.of_array(np.asarray(column))
        if categorical:
            return Column.of_objects(self.name, as_list(), _text_of, ColumnUse.CATEGORY)
        if "Struct" in str(getattr(column, "dtype", "")):  # As an array, it would lose its keys.
            return self._of_objects(as_list())
        try:
            values = as_array()
        except (NotImplementedError, ValueError) as error:  # As for Arrow's unions.
            raise Error(f"cannot take the column {self.name!r}: {error}") from error
        # Whole numbers with gaps come as floats.
        if values.ndim > 1 or (values.dtype.kind == "f" and has_long(values)):
            return self._of_objects(as_list())
        return self.of_array(values)

    def of_array(self, values: Array) -> Column:
        refuse_complex(values.dtype)
        kind = values.dtype.kind
        if kind == "b":
            return Column.of_texts(
                self.name, values.view(np.uint8), ["False", "True"], self.numbers
            )
        if kind == "f" or (
            kind in "iu" and (self.numbers == ColumnUse.NUMBER or not has_long(values))
        ):
            return self._of_numbers(values, self.numbers)
        if kind not in "Mm":
            return self._of_objects(values.tolist())
        if self.spelt or (kind == "m" and self.durations_as_text):
            return self._spelt_times(values)
        if kind == "m":
            return self._of_numbers(values / np.timedelta64(1, "s"), self.numbers)
        return self._of_numbers(
            (values - np.datetime64(0, "s")) / np.timedelta64(1, "s"), ColumnUse.DATE
        )

    def _of_numbers(self, values: Any, use: ColumnUse) -> Column:
        return Column.of_numbers(self.name, np.ascontiguousarray(values, np.float64), use)

    def _coded(self, codes: Any, entries: Any, use: ColumnUse) -> Column:
        """A missing value's code is -1."""
        places = np.asarray(codes, np.int64) + 1
        return Column.of_texts(self.name, places, ["", *map(str, entries)], use)

    def _of_objects(self, objects: list[Any]) -> Column:
        if self.has_labels and has_label_lists(objects):
            return Column.of_objects(self.name, list(map(_set_name, objects)), str, ColumnUse.AUTO)
        first = next((value for value in objects if not is_missing(value)), None)
        if isinstance(first, bool | np.bool_):
            truths = {_text_of(value) for value in set(objects)} <= {"", "False", "True"}
            use = self.numbers if truths else ColumnUse.AUTO
            return Column.of_objects(self.name, objects, _text_of, use)
        if isinstance(first, _NUMBERS) and not self.spelt:
            values = [np.nan if is_missing(value) else value for value in objects]
            if all(map(_fits_a_float, values)):
                return self._of_numbers(values, self.numbers)
        return Column.of_objects(self.name, objects, _text_of, ColumnUse.AUTO)

    def _spelt_times(self, values: Array) -> Column:
        present = ~np.isnat(values)
        distinct, places = np.unique(values[present], return_inverse=True)
        codes = np.full(len(values), -1)
        codes[present] = places
        if values.dtype.kind == "M":
            return self._coded(codes, np.datetime_as_string(distinct), ColumnUse.AUTO)
        days, rest = np.divmod(distinct, np.timedelta64(1, "D"))
        clocks = np.datetime_as_string(np.datetime64(0, "s") + rest)
        texts = (
            f"{day} days {clock.partition('T')[2]}"
            for day, clock in zip(days.tolist(), clocks.tolist(), strict=True)
        )
        return self._coded(codes, texts, ColumnUse.AUTO)


def refuse_complex(dtype: Any) -> None:
    if dtype.kind == "c":
        raise Error("Complex data not supported")


def has_long(values: Array) -> bool:
    """Whether any is too large to be sure that a float64 holds it exactly."""
    if values.size == 0 or values.dtype.itemsize < 8:
        return False
    if values.size <= _FEW:
        return any(abs(value) >= _LARGEST_EXACT for value in values.ravel().tolist())
    least, greatest = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    return bool(least <= -_LARGEST_EXACT or greatest >= _LARGEST_EXACT)


def _fits_a_float(value: Any) -> bool:
    if isinstance(value, _WHOLE):
        return not isinstance(value, bool) and abs(int(value)) < _LARGEST_EXACT
    return isinstance(value, _NUMBERS)


def is_missing(value: Any) -> bool:
    if isinstance(value, Decimal):
        return not value.is_finite()
    if isinstance(value, float | np.floating | np.datetime64 | np.timedelta64):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant")


def has_label_lists(rows: Any) -> bool:
    one_of_each_type = dict(zip(map(type, rows), rows, strict=True)).values()
    return any(map(_is_label_list, one_of_each_type))


def _is_label_list(value: Any) -> bool:
    return isinstance(value, list | tuple | set | frozenset) or np.ndim(value) == 1


def _set_name(labels: Any) -> str:
    if is_missing(labels):
        return ""
    names = sorted({str(label) for label in (labels if _is_label_list(labels) else [labels])})
    return _SET_MARK + _SET_MARK.join(names)


def _text_of(value: Any) -> str:
    return "" if is_missing(value) else str(value)
