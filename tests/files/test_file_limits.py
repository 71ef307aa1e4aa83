"""Oversized files are refused in a process that has no memory to spare for them."""

import io
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from knothe.data import MAX_FILE_BYTES

UNDER_A_CAP = """
import resource, sys
from pathlib import Path
import knothe.data.reading
from knothe import load, read_samples

read_samples(b"a,b\\n1,2\\n3,5\\n")
in_use = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_DATA, (in_use + 250_000_000,) * 2)
for path in sorted(Path(sys.argv[1]).iterdir()):
    try:
        print(path.name, (load if path.suffix == ".knothe" else read_samples)(path))
    except ValueError as error:
        print(path.name, error)
"""


def workbook(cells):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for place, value in cells.items():
        book.active[place] = value
    book.save(buffer)
    return buffer.getvalue()


def claiming_two_gigabytes(path, member):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(member, "{}")
        archive.getinfo(member).file_size = 2_000_000_000


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory")
def test_oversized_files_are_refused_before_memory_is_taken(tmp_path):
    with (tmp_path / "bytes.csv").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    (tmp_path / "rows.csv").write_bytes(b"1\n" * 10_000_010)
    (tmp_path / "columns.csv").write_bytes((b"1," * 20_000 + b"1\n") * 3)
    (tmp_path / "line.csv").write_bytes(b"1," * 5_000_000)
    (tmp_path / "cells.csv").write_bytes((b"1," * 999 + b"1\n") * 3 + b"\n" * 1_000_000)
    (tmp_path / "corners.xlsx").write_bytes(workbook({"A1": 1, "XFD1048576": 2}))
    claiming_two_gigabytes(tmp_path / "unpacked.xlsx", "xl/workbook.xml")
    claiming_two_gigabytes(tmp_path / "unpacked.knothe", "model.json")
    with (tmp_path / "header.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f8", "fortran_order": False, "shape": (10**9, 9)}
        )
    pq.write_table(pa.table({"a": pa.nulls(10_000_001, pa.int8())}), tmp_path / "rows.parquet")
    text = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["x" * 100_000])
    pq.write_table(
        pa.table({"a": text}), tmp_path / "text.parquet", store_schema=False, write_statistics=False
    )

    run = subprocess.run(
        [sys.executable, "-c", UNDER_A_CAP, tmp_path], capture_output=True, text=True, timeout=120
    )
    assert run.returncode == 0, run.stderr
    messages = dict(line.split(" ", 1) for line in run.stdout.splitlines())
    assert "but the file holds 0" in messages.pop("header.npy")
    assert len(messages) == 10
    assert all("too large" in message for message in messages.values()), messages
