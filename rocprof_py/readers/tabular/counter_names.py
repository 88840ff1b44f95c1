"""Counters are named by their columns, so a header that was typed again has to be spelt back."""

import re

from rocprof_py.readers.tabular.header import Header

_PARTS = re.compile(r"(?i)(.*?)(_(?:sum|avr|min|max))?(\[\d+\])?")


def names_as_written(header: Header, witness: str) -> tuple[str, ...]:
    """The names, spelt as counters are if `witness`, one of the other columns, has lost its spelling."""
    if witness in header.names:
        return header.names
    from rocprof_py.counters.definition_files import load_definitions  # slow, and seldom needed

    layers = load_definitions().layers
    known = {_letters(name): name for layer in layers for scope in layer.values() for name in scope}

    def respelt(key: str) -> str:
        parts = _PARTS.fullmatch(key)
        assert parts is not None
        stem, reduction, instance = parts.groups("")
        return known.get(_letters(stem), stem.upper()) + reduction + instance

    return tuple(map(respelt, header.keys))


def _letters(name: str) -> str:
    return name.replace("_", "").lower()
