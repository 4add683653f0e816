"""The cells of a workbook as text, with a percentage as it is shown.

A cell that shows 20.5% holds 0.205, and the library that reads the cells does not tell their formats.
"""

import re
from collections.abc import Iterator
from io import BytesIO, StringIO
from pathlib import Path
from xml.etree.ElementTree import ParseError, fromstring
from zipfile import BadZipFile, ZipFile, is_zipfile

import polars as pl

from causalrun.core.errors import InputError

_XLSX_CELL = re.compile(
    rb'<(\w+:|)c (?=[^<>]*\bs="(\d+)")(?![^<>]*\bt="[^n])([^<>]*)>'  # A number with a style,
    rb"(\s*(?:<\1f\b[^<]*(?:</\1f>\s*)?)?<\1v>)([^<]+)"  # perhaps a formula, and the value.
)
_ODS_CELL = re.compile(rb'office:value-type="percentage"([^<>]*?) office:value="([^"]+)"')
_ODS_TEXT = b'office:value-type="string"%s office:string-value="%s"'


def sheets(path: Path, max_bytes: int) -> Iterator[tuple[str, pl.DataFrame]]:
    """Each sheet's title and cells, from its first row on."""
    import fastexcel

    try:
        book = fastexcel.read_excel(_percentages_as_text(path, max_bytes) if is_zipfile(path) else path)
        if path.suffix.lower() == ".xls" and not is_zipfile(path):
            _refuse_percentages(path)
        for title in book.sheet_names:
            yield title, book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string").to_polars()
    except InputError:
        raise
    except (fastexcel.FastExcelError, BadZipFile, ParseError, ValueError) as error:
        reason = str(error).partition("\n")[0][:200]
        raise InputError(f"{path}: not readable as a workbook ({reason}). Save it again.") from None


def _is_percentage(number_format: str) -> bool:
    """A sign in quotes or after a backslash is only printed, and scales nothing."""
    return "%" in re.sub(r'"[^"]*"|\\.', "", number_format)


def _shown(value: bytes) -> bytes:
    return b"%.15g%%" % (float(value) * 100)


def _percentages_as_text(path: Path, max_bytes: int) -> Path | bytes:
    with ZipFile(path) as book:
        if sum(part.file_size for part in book.infolist()) > max_bytes:
            raise InputError(f"{path}: larger than the limit of {max_bytes:,} bytes once unpacked. Split it.")
        styles = fromstring(book.read("xl/styles.xml") if "xl/styles.xml" in book.namelist() else "<none/>")
        formats = {"9": "0%", "10": "0.00%"}  # These two are built in.
        formats |= {
            each.get("numFmtId", ""): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/*")
        }
        used = [formats.get(style.get("numFmtId", ""), "") for style in styles.iterfind("{*}cellXfs/*")]
        percentages = {b"%d" % at for at, number_format in enumerate(used) if _is_percentage(number_format)}
        if not percentages and "content.xml" not in book.namelist():
            return path

        def retyped(cell: re.Match[bytes]) -> bytes:
            prefix, style, attributes, opening, value = cell.groups()
            text = b'<%sc t="str" %s>%s' % (prefix, attributes.replace(b't="n"', b""), opening)
            return text + _shown(value) if style in percentages else cell[0]

        with ZipFile(copy := BytesIO(), "w") as changed:
            for name in book.namelist():
                content = _XLSX_CELL.sub(retyped, book.read(name))
                changed.writestr(
                    name, _ODS_CELL.sub(lambda cell: _ODS_TEXT % (cell[1], _shown(cell[2])), content)
                )
        return copy.getvalue()


def _refuse_percentages(path: Path) -> None:
    import xlrd  # type: ignore[import-untyped]

    book = xlrd.open_workbook(path, formatting_info=True, logfile=StringIO())
    percentage = [
        _is_percentage(book.format_map[style.format_key].format_str or "") for style in book.xf_list
    ]
    for sheet in book:
        for row, cells in enumerate(sheet, 1):
            if any(cell.ctype == xlrd.XL_CELL_NUMBER and percentage[cell.xf_index] for cell in cells):
                raise InputError(
                    f"{path}, row {row}: a cell is formatted as a percentage. Save the file as .xlsx."
                )
