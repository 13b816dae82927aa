"""The subprocess of `workbook_parser.py`: it reads a workbook from stdin and writes JSON to stdout.

Arguments: the memory limit in bytes, the output limit in bytes, and the sheet or "".
NUL bytes enclose the JSON, because a `sitecustomize.py` may print to stdout too.
"""

import io
import json
import sys
import zipfile
from contextlib import suppress
from typing import Any
from xml.parsers import expat

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)


def read_sheet(content: bytes, requested_sheet: str) -> dict[str, Any]:
    """Return the sheet's numbered "rows", or the candidate "sheets" if none is selected."""
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if requested_sheet:
        key = requested_sheet.strip().casefold()
        matches = [name for name in names if name.strip().casefold() == key][:1] or [
            name for number, name in enumerate(names, 1) if str(number) == requested_sheet
        ]
    else:
        visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        matches = [
            name
            for name in visible
            if workbook.get_sheet_by_name(name, load_merged_cells=False).height
        ]
    if len(matches) > 1 or (requested_sheet and not matches):
        return {"sheets": matches or names}
    if not matches:
        return {"rows": []}
    try:
        sheet = workbook.get_sheet_by_name(matches[0], load_merged_cells=True)
        merged_ranges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet = workbook.get_sheet_by_name(matches[0], load_merged_cells=False)
        merged_ranges = _read_ods_merged_ranges(content, matches[0])
    rows = dict(enumerate(sheet.to_python(skip_empty_area=False)))
    rows = {index: row for index, row in rows.items() if row.count("") < len(row)}
    # Only the first column is filled, so that a title across the table remains one cell.
    for (top, left), (bottom, _) in merged_ranges:
        if top in rows and left < len(rows[top]):
            for index in filter(rows.__contains__, range(top, min(bottom, sheet.total_height) + 1)):
                rows[index][left] = rows[top][left]
    return {"rows": [(index + 1, list(map(_convert_cell, row))) for index, row in rows.items()]}


def _read_ods_merged_ranges(content: bytes, sheet_name: str) -> list[Any]:
    """Return the `merged_cell_ranges` that span rows, which calamine omits for an ods file."""
    ranges, current_sheet, top, next_row, left = [], "", 0, 0, 0

    def handle_element(tag: str, attributes: dict[str, str]) -> None:
        nonlocal current_sheet, top, next_row, left
        if tag == "table:table":
            current_sheet, next_row = attributes.get("table:name", ""), 0
        elif tag == "table:table-row":
            top, left = next_row, 0
            next_row += int(attributes.get("table:number-rows-repeated", 1))
        elif tag.endswith("table-cell") and current_sheet == sheet_name:
            if (span := int(attributes.get("table:number-rows-spanned", 1))) > 1:
                ranges.append(((top, left), (top + span - 1, left)))
            left += int(attributes.get("table:number-columns-repeated", 1))

    parser = expat.ParserCreate()
    parser.StartElementHandler = handle_element
    parser.Parse(zipfile.ZipFile(io.BytesIO(content)).read("content.xml"))
    return ranges


def _convert_cell(cell: Any) -> Any:
    """Return an integral float as an int, because a workbook stores 7 as 7.0."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def main(max_memory_bytes: int, max_output_bytes: int, requested_sheet: str) -> None:
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError, OSError):  # the hard limit is lower, or unsupported
            resource.setrlimit(resource.RLIMIT_DATA, (max_memory_bytes, max_memory_bytes))
    try:
        response = read_sheet(sys.stdin.buffer.read(), requested_sheet)
    except CalamineError as error:
        if "limit exceeded" in str(error):
            sys.exit(1)
        response = {"error": ascii(str(error))[1:-1][:200]}
    output = json.dumps(response, default=str, ensure_ascii=False, separators=(",", ":")).encode()
    if len(output) > max_output_bytes:
        sys.exit(1)
    sys.stdout.buffer.write(b"\0%b\0" % output)


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
