"""Finds the formulas that have no value, in a workbook that a script wrote."""

import posixpath
import re
from io import BytesIO
from string import ascii_uppercase
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile


def without_uncalculated(cells: Any, source: str, sheet: str) -> Any:
    """The cells of an .xlsx sheet, less a last row of such totals. Other such formulas raise."""
    names = _uncalculated_cells(source, sheet)
    if not names:
        return cells
    rows = {int(name.lstrip(ascii_uppercase)) - 1 for name in names}
    rest = cells.iloc[min(rows) :].to_numpy().ravel()
    if len(rows) > 1 or sum(value not in ("", 0) for value in rest) > 1:  # One may say Total.
        raise ValueError(
            f"its formulas, such as that in {names[0]}, were never calculated; "
            "open it in Excel or LibreOffice, and save it"
        )
    return cells.iloc[: min(rows)]


def _uncalculated_cells(source: str, sheet: str) -> list[str]:
    """openpyxl saves no value with a formula. XlsxWriter saves 0, and asks for a calculation."""
    with ZipFile(source) as package:
        book = ElementTree.fromstring(package.read("xl/workbook.xml"))
        links = ElementTree.fromstring(package.read("xl/_rels/workbook.xml.rels"))
        entry = next(one for one in book.iterfind(".//{*}sheet") if one.get("name") == sheet)
        link = next(value for key, value in entry.items() if key.endswith("}id"))
        target = next(one.attrib["Target"] for one in links if one.get("Id") == link)
        values = _values_of_formulas(package.read(posixpath.join("/xl", target)[1:]))
    is_stale = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
    if is_stale and set(values.values()) == {"0"}:
        return list(values)
    return [name for name, value in values.items() if value is None]


def _values_of_formulas(xml: bytes) -> dict[str, str | None]:
    values: dict[str, str | None] = {}
    if not re.search(rb"[<:]f[ >]", xml):
        return values
    for _, element in ElementTree.iterparse(BytesIO(xml)):
        if element.tag.endswith("}c") and element.find("{*}f") is not None:
            value = element.findtext("{*}v")
            values[element.get("r", "A1")] = value if value or element.get("t") == "str" else None
        elif element.tag.endswith("}row"):
            element.clear()
    return values
