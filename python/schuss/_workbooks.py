"""Gives Parquet files and Excel workbooks to the library as the CSV files that they stand for."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

_EXTRAS = {".parquet": "parquet", ".pq": "parquet"} | dict.fromkeys(
    (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "excel"
)


class UnreadableError(ValueError):
    """Its message names the file."""


def needs_conversion(path: str) -> bool:
    """Spark and Dask write a Parquet table as a folder of parts."""
    extra = _EXTRAS.get(Path(path).suffix.lower())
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
    target, extra = stem.with_suffix(".copy.csv"), _EXTRAS[Path(source).suffix.lower()]
    try:
        (_write_parquet if extra == "parquet" else _write_workbook)(source, target)
    except ImportError as error:
        raise UnreadableError(f"to read {source}, run: pip install 'schuss[{extra}]'") from error
    except Exception as error:  # Each library has its own kinds.
        raise UnreadableError(f"cannot read {source}: {error}") from error
    return str(target)


def _write_parquet(source: str, target: Path) -> None:
    import pandas as pd

    # Nullable types keep the digits of long whole numbers beside gaps.
    frame = pd.read_parquet(source, engine="pyarrow", dtype_backend="numpy_nullable")
    frame.to_csv(target, index=any(frame.index.names))


def _write_workbook(source: str, target: Path) -> None:
    """The cells go as they are, so that the table reader finds the header, units and totals."""
    import pandas as pd

    sheets = pd.read_excel(
        source, None, header=None, dtype=object, na_filter=False, engine="calamine"
    )
    filled = [name for name, cells in sheets.items() if not cells.empty]
    if len(filled) != 1:
        names = f" ({', '.join(filled)})" if filled else ""
        raise ValueError(f"it has {len(filled)} sheets with data{names}; save the table by itself")
    sheets[filled[0]].to_csv(target, index=False, header=False)
