"""Finds the formulas that have no value, in a workbook that a script wrote."""

import posixpath
import re
from io import BytesIO
from string import ascii_uppercase, digits
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

#: By the letters of the column, and the number of the row.
_Values = dict[tuple[str, int], str | None]


def without_uncalculated(cells: Any, source: str, sheet: str) -> Any:
    """The cells of an .xlsx sheet, less a last row of such totals. Other such formulas raise."""
    values, stand_in = _saved_values(source, sheet)
    if not values:
        return cells
    last = max(row for _, row in values)
    in_last = [value for (_, row), value in values.items() if row == last]
    filled = [value for value in cells.iloc[last - 1 :].to_numpy().ravel() if value != ""]
    titles = sum(isinstance(value, str) for value in filled)
    has_no_data = titles <= 1 and len(filled) - titles == in_last.count("0")
    if has_no_data and set(in_last) <= {None, stand_in}:
        cells = cells.iloc[: last - 1]
        values = {place: value for place, value in values.items() if place[1] != last}
    calculated = {column for (column, _), value in values.items() if value != stand_in}
    for (column, row), value in values.items():
        if value is None or column not in calculated:
            raise ValueError(
                f"its formulas, such as that in {column}{row}, were never calculated; "
                "open it in Excel or LibreOffice, and save it"
            )
    return cells


def _saved_values(source: str, sheet: str) -> tuple[_Values, str | None]:
    """The values of formulas, and the one that may stand for none.

    openpyxl saves no value. XlsxWriter saves 0, and asks for a calculation.
    """
    with ZipFile(source) as package:
        book = ElementTree.fromstring(package.read("xl/workbook.xml"))
        links = ElementTree.fromstring(package.read("xl/_rels/workbook.xml.rels"))
        entry = next(one for one in book.iterfind(".//{*}sheet") if one.get("name") == sheet)
        link = next(value for key, value in entry.items() if key.endswith("}id"))
        target = next(one.attrib["Target"] for one in links if one.get("Id") == link)
        values = _values_of_formulas(package.read(posixpath.join("/xl", target)[1:]))
    is_stale = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
    return values, "0" if is_stale else None


def _values_of_formulas(xml: bytes) -> _Values:
    values: _Values = {}
    if not re.search(rb"[<:]f[ >]", xml):
        return values
    for _, element in ElementTree.iterparse(BytesIO(xml)):
        if element.tag.endswith("}c") and element.find("{*}f") is not None:
            value = element.findtext("{*}v")
            name = element.get("r", "A1")
            place = name.rstrip(digits), int(name.lstrip(ascii_uppercase))
            values[place] = value if value or element.get("t") == "str" else None
        elif element.tag.endswith("}row"):
            element.clear()
    return values
