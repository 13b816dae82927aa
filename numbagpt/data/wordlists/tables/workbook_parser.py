"""One sheet of a workbook as a table.

A small file can decompress to gigabytes, and a sheet is allocated densely up to its last cell.
Therefore `workbook_worker.py` reads it in a subprocess, which can safely run out of memory.
"""

import io
import subprocess
import sys
import zipfile
from pathlib import Path

from numbagpt.data.text_io import MAX_FILE_BYTES
from numbagpt.data.wordlists.documents import JSON_DECODER
from numbagpt.data.wordlists.selection import Selection
from numbagpt.data.wordlists.tables.extraction import extract_words
from numbagpt.data.wordlists.tables.records import build_table_from_rows
from numbagpt.data.wordlists.tables.table import format_items
from numbagpt.data.wordlists.wordlist import ParsedWordList
from numbagpt.errors import InputError

MAX_MEMORY_BYTES = 512 * 2**20
_WORKER_SCRIPT = Path(__file__).with_name("workbook_worker.py")
_REMEDY = "Open it and save as CSV UTF-8."


def parse_workbook(content: bytearray, source_name: str, selection: Selection) -> ParsedWordList:
    if selection.lines:
        raise InputError(
            f"{source_name} is a workbook, so it has no lines. Omit --lines.",
            code="workbook_without_lines",
        )
    _validate_uncompressed_size(content, source_name)
    arguments = str(MAX_MEMORY_BYTES), str(MAX_FILE_BYTES), selection.sheet or ""
    command = [sys.executable, "-P", str(_WORKER_SCRIPT), *arguments]
    process = subprocess.run(command, input=content, capture_output=True)
    if process.returncode:
        raise InputError(
            f"{source_name} is corrupt, or too large when decompressed: the limits are "
            f"{MAX_FILE_BYTES >> 20} MiB of text and {MAX_MEMORY_BYTES >> 20} MiB of memory. "
            f"A single cell with a very high row or column number can cause this. {_REMEDY}",
            code="corrupt_workbook",
        )
    response = JSON_DECODER.decode(process.stdout.split(b"\0")[-2].decode())
    if "error" in response:
        raise InputError(
            f"{source_name} cannot be read as a workbook (xlsx, xls, ods): {response['error']}. "
            f"{_REMEDY}",
            code="corrupt_workbook",
        )
    if "rows" not in response:
        reason = f"no sheet {selection.sheet!r}" if selection.sheet else "several non-empty sheets"
        sheet_names = format_items(map(repr, response["sheets"]))
        raise InputError(
            f"{source_name} has {reason}. Select one with --sheet: {sheet_names}.",
            code="missing_sheet" if selection.sheet else "several_sheets",
            sheet=selection.sheet,
            sheets=response["sheets"],
        )
    return extract_words(build_table_from_rows(response["rows"], source_name, "row"), selection)


def _validate_uncompressed_size(content: bytearray, source_name: str) -> None:
    try:
        size = sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(content)).infolist())
    except zipfile.BadZipFile, ValueError, NotImplementedError:
        return  # an xls file is not a zip archive, and the subprocess reports a corrupt file
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{source_name} decompresses to {size:,} bytes, more than {MAX_FILE_BYTES >> 20} MiB, "
            f"the limit for a word list. {_REMEDY}",
            code="too_large",
        )
