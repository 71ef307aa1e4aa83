"""From bytes to a `Table`: a format's reader finds the cells, and `assemble` gives them meaning."""

from knothe.data.reading.assemble import assemble
from knothe.data.reading.binary import read_array, read_parquet
from knothe.data.reading.text import read_text
from knothe.data.reading.workbook import read_workbook
from knothe.data.table import Table

_OTHER_FORMATS = {
    b"\x1f\x8b": "a gzip file. Unpack it first",
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file. Save it as .xlsx or CSV",
    b"\x89HDF": "an HDF5 or netCDF file. Save the samples as CSV, Parquet or .npy",
    **dict.fromkeys((b'{"', b"{\n", b"[{", b"[[", b"[\n"), "JSON. Save the samples as CSV"),
    b"%PDF": "a PDF. Save the samples as CSV",
}


def parse(content: bytes, name: str, decimal: str | None, sheet: str | None) -> Table:
    for signature, what in _OTHER_FORMATS.items():
        if content.startswith(signature):
            raise ValueError(f"This is {what}.")
    if content.startswith(b"PK\x03\x04"):
        grid = read_workbook(content, sheet)
    elif sheet is not None:
        raise ValueError(f"Only a workbook has sheets, got sheet={sheet!r}.")
    elif content.startswith(b"PAR1") and b"\0" in content[:4096]:
        grid = read_parquet(content)
    elif content.startswith(b"\x93NUMPY"):
        grid = read_array(content)
    else:
        grid = read_text(content, decimal)
    return assemble(grid, name, decimal)
