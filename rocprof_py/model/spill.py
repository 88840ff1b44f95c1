"""Batches that must wait until all records are in wait on disk."""

import os
import pickle
import tempfile
from pathlib import Path

from rocprof_py.model.rows import Rows


class Spill:
    """A nameless temporary file of batches."""

    def __init__(self, folder: Path) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115

    def put(self, rows: Rows) -> int:
        """Returns the ticket for `get`."""
        ticket = self._file.seek(0, os.SEEK_END)
        pickle.dump(rows, self._file, protocol=pickle.HIGHEST_PROTOCOL)
        return ticket

    def get(self, ticket: int) -> Rows:
        self._file.seek(ticket)
        rows: Rows = pickle.load(self._file)
        return rows

    def close(self) -> None:
        self._file.close()
