"""A slice's key is KINDS * its row's id + its kind. Among equal slices, a lower kind is drawn further out."""

from rocprof_py.timeline.model import Ints

RANGE, OPERATOR, CALL, RETURN, OP, DERIVED = range(6)
_KIND_BITS = 3
KINDS = 1 << _KIND_BITS


def of(kind: int, ids: Ints) -> Ints:
    return KINDS * ids + kind


def split(keys: Ints) -> tuple[Ints, Ints]:
    """The kinds and the ids."""
    return keys & (KINDS - 1), keys >> _KIND_BITS
