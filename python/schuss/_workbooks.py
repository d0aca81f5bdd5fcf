"""Gives Parquet files and Excel workbooks to the library as the CSV files that they stand for."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

_EXTRAS = {".parquet": "parquet", ".pq": "parquet"} | dict.fromkeys(
    (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "excel"
)


class UnreadableError(ValueError):
    """Its message names the file."""


def _extra_for(path: str) -> str | None:
    """The name may go on to say how the columns are compressed, as in table.parquet.gzip."""
    name = re.sub(r"(?<=\.parquet)\.(gzip|snappy|zstd)$", "", Path(path).name.lower())
    return _EXTRAS.get(Path(name).suffix)


def needs_conversion(path: str) -> bool:
    """Spark and Dask write a Parquet table as a folder of parts."""
    extra = _extra_for(path)
    return os.path.exists(path) if extra == "parquet" else bool(extra) and os.path.isfile(path)


@contextmanager
def as_csv_files(paths: Sequence[str]) -> Iterator[list[str]]:
    """The paths, with a temporary CSV file in the place of each that needs conversion."""
    if not any(map(needs_conversion, paths)):
        yield list(paths)
        return
    with TemporaryDirectory(prefix="schuss-") as folder:
        yield [
            _convert(path, Path(folder, str(place))) if needs_conversion(path) else path
            for place, path in enumerate(paths)
        ]


def _convert(source: str, stem: Path) -> str:
    """By the link, messages name the user's file: see original_path in io/file/input.h."""
    stem.with_suffix(".source").symlink_to(source)
    target, extra = stem.with_suffix(".copy.csv"), _extra_for(source)
    try:
        (_write_parquet if extra == "parquet" else _write_workbook)(source, target)
    except ImportError as error:
        raise UnreadableError(f"to read {source}, run: pip install 'schuss[{extra}]'") from error
    except Exception as error:  # Each library has its own kinds.
        raise UnreadableError(f"cannot read {source}: {error}") from error
    return str(target)


def _write_parquet(source: str, target: Path) -> None:
    import pandas as pd
    import pyarrow.dataset

    # Nullable types keep the digits of long whole numbers beside gaps.
    frame = pd.read_parquet(source, engine="pyarrow", dtype_backend="numpy_nullable")
    if os.path.isdir(source):
        # The columns that a folder is partitioned by come last, where the label is looked for.
        written = pyarrow.dataset.dataset(source).schema.pandas_metadata or {"columns": []}
        places = {column["name"]: place for place, column in enumerate(written["columns"])}
        frame = frame[sorted(frame.columns, key=lambda name: places.get(name, -1))]
    frame.to_csv(target, index=any(frame.index.names))


def _write_workbook(source: str, target: Path) -> None:
    """The cells go as they are, so that the table reader finds the header, units and totals."""
    import pandas as pd
    from python_calamine import SheetVisibleEnum

    from schuss._formulas import without_uncalculated

    with pd.ExcelFile(source, engine="calamine") as file:
        shown = [x.name for x in file.book.sheets_metadata if x.visible == SheetVisibleEnum.Visible]
        sheets = pd.read_excel(file, shown, header=None, dtype=object, na_filter=False)
        filled = [name for name, cells in sheets.items() if not cells.empty]
        if len(filled) != 1:
            names = f" ({', '.join(filled)})" if filled else ""
            raise ValueError(
                f"it has {len(filled)} sheets with data{names}; save the table by itself"
            )
        cells = sheets[filled[0]]
        if source.lower().endswith((".xlsx", ".xlsm")):
            cells = without_uncalculated(cells, source, filled[0])
        for (top, left), (bottom, right) in _merged_ranges(file.book, filled[0], source):
            if left == right and top < len(cells) and left < cells.shape[1]:
                cells.iloc[top : bottom + 1, left] = cells.iat[top, left]
    cells.to_csv(target, index=False, header=False)


def _merged_ranges(book: Any, sheet: str, source: str) -> list[Any]:
    """A value in cells that are merged downwards stands for each of their rows."""
    if source.lower().endswith(".ods"):  # The library does not know them there.
        return []
    try:
        found = book.get_sheet_by_name(sheet, load_merged_cells=True)
    except TypeError:  # Its releases for Python 3.10 have no such option.
        found = book.get_sheet_by_name(sheet)
    return getattr(found, "merged_cell_ranges", None) or []
