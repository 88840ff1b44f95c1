"""Names are stored once and travel as numbers."""

from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa

from rocprof_py.base.columns import UNKNOWN, Integers, as_text, to_numpy, whole


class Strings:
    """Numbers texts from 1. Memory grows with the number of distinct texts, not of rows."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self._ids: dict[str, int] = {}

    def __contains__(self, text: str) -> bool:
        return text in self._ids

    def id_of(self, text: str | None) -> int:
        if text is None:
            return UNKNOWN
        if text not in self._ids:
            self.texts.append(text)
            self._ids[text] = len(self.texts)
        return self._ids[text]

    def text_of(self, string_id: int) -> str:
        return self.texts[string_id - 1]

    def ids_of(self, texts: Iterable[str | None]) -> Integers:
        return np.array([self.id_of(text) for text in texts], np.int64)

    def intern(self, column: pa.Array) -> Integers:
        column = whole(column)
        if not pa.types.is_dictionary(column.type):
            column = column.dictionary_encode()
        ids = self.ids_of([*as_text(column.dictionary).to_pylist(), None])
        return ids[to_numpy(column.indices, null=-1)]

    def map(self, ids: Integers, function: Callable[[str], int]) -> Integers:
        """Apply a function of the text, once per distinct text. Unknown stays unknown."""
        known = np.maximum(ids, 0)
        results = np.full(len(self.texts) + 1, UNKNOWN, np.int64)
        present = np.zeros(len(results), np.bool_)
        present[known] = True
        for string_id in (np.flatnonzero(present[1:]) + 1).tolist():
            results[string_id] = function(self.text_of(string_id))
        return results[known]
