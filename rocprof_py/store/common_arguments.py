"""Stores once the argument texts that many calls have. They would be most of a database's bytes."""

import numpy as np
import pyarrow as pa

from rocprof_py.base.columns import UNKNOWN, is_shared_text, only_where, to_arrow, to_numpy
from rocprof_py.model.rows import Rows
from rocprof_py.model.strings import Strings

_LEAST_USES_IN_A_BATCH = 8
# Strings stay in memory. Later texts are stored with each of their calls.
_MOST_CHARACTERS = 4 << 20
_CHARACTERS_FOR_AN_ENTRY = 100


class CommonArguments:
    def __init__(self, strings: Strings) -> None:
        self._strings = strings
        self._room = _MOST_CHARACTERS

    def move_out(self, calls: Rows) -> None:
        """Give the calls with a common text its id as `common_args`, in place of `args`."""
        args = calls.verbatim.get("args")
        if args is None or not is_shared_text(args):
            return
        entries, texts = to_numpy(args.indices), args.dictionary
        common = np.flatnonzero(np.bincount(entries) >= _LEAST_USES_IN_A_BATCH)
        if not len(common):
            return
        ids = np.full(len(texts), UNKNOWN)
        ids[common] = [*map(self._id_of, texts.take(to_arrow(common)).to_pylist())]
        calls["common_args"] = ids.take(entries)
        own = only_where(~calls.known("common_args"), entries)
        calls.verbatim["args"] = pa.DictionaryArray.from_arrays(own, texts, safe=False)

    def _id_of(self, text: str) -> int:
        if text not in self._strings:
            if (needed := len(text) + _CHARACTERS_FOR_AN_ENTRY) > self._room:
                return UNKNOWN
            self._room -= needed
        return self._strings.id_of(text)
