"""Packs sets of hardware events, each of which must be counted together, into the fewest runs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

# The search for a packing better than the greedy one is exponential, so it is given a budget.
_SEARCH_STEPS = 20_000
_SEARCH_DEPTH = 200


@dataclass(frozen=True)
class Event:
    """What takes one slot in an instance of a block, or in every instance."""

    block: str
    number: int
    instance: int | None = None
    follows: int | None = None
    """For an accumulator, the event that must be in the slot before it."""


Events = frozenset[Event]


def slots_needed(events: Iterable[Event]) -> dict[str, int]:
    """For each block, the slots taken in its fullest instance."""
    everywhere: dict[str, set[int]] = defaultdict(set)
    single = []
    for event in events:
        if event.instance is None:
            everywhere[event.block].add(event.number)
        else:
            single.append(event)
    extra = Counter((e.block, e.instance) for e in single if e.number not in everywhere[e.block])
    needed = {block: len(numbers) for block, numbers in everywhere.items()}
    for (block, _), count in extra.items():
        needed[block] = max(needed[block], len(everywhere[block]) + count)
    return needed


def _accumulators(events: Events) -> int:
    return sum(event.follows is not None for event in events)


def fits(events: Events, slots: Mapping[str, int]) -> bool:
    # Samples are told apart by event number, so a run holds one accumulator.
    if _accumulators(events) > 1:
        return False
    return all(needed <= slots[block] for block, needed in slots_needed(events).items())


def pack(needs: Sequence[Events], slots: Mapping[str, int]) -> list[Events]:
    """Runs such that each need, which must fit by itself, lies wholly in one of them."""
    runs: list[Events] = []
    for related in _sharing_blocks(list(dict.fromkeys(needs))):
        for position, events in enumerate(_pack_related(related, slots)):
            if position == len(runs):
                runs.append(frozenset())
            runs[position] |= events
    return runs


def _sharing_blocks(needs: list[Events]) -> list[list[Events]]:
    """Splits the needs into groups that do not compete for slots."""
    groups: list[set[str]] = []
    for need in filter(None, needs):
        blocks = {event.block for event in need}
        touching = [group for group in groups if group & blocks]
        groups = [group for group in groups if group not in touching] + [blocks.union(*touching)]
    return [[need for need in needs if any(event.block in group for event in need)] for group in groups]


def _pack_related(needs: list[Events], slots: Mapping[str, int]) -> list[Events]:
    def size(need: Events) -> float:
        return sum(needed / slots[block] for block, needed in slots_needed(need).items())

    needs = sorted(needs, key=lambda need: (-size(need), all(e.instance is not None for e in need)))
    everything = frozenset().union(*needs)
    by_slots = max(-(-needed // slots[block]) for block, needed in slots_needed(everything).items())
    fewest = max(by_slots, _accumulators(everything))
    best = _greedy(needs, slots)
    search = _Search(needs, slots)
    while len(best) > fewest and len(needs) <= _SEARCH_DEPTH:
        better = search.within(len(best) - 1, [])
        if better is None:
            break
        best = better
    return best


def _choices(need: Events, runs: list[Events], slots: Mapping[str, int]) -> list[int]:
    """The runs with room for a need, those that already hold most of it first."""
    roomy = [position for position, run in enumerate(runs) if fits(run | need, slots)]
    return sorted(roomy, key=lambda position: len(need - runs[position]))


def _greedy(needs: list[Events], slots: Mapping[str, int]) -> list[Events]:
    runs: list[Events] = []
    for need in needs:
        if choices := _choices(need, runs, slots):
            runs[choices[0]] |= need
        else:
            runs.append(need)
    return runs


class _Search:
    def __init__(self, needs: list[Events], slots: Mapping[str, int]) -> None:
        self._needs = needs
        self._slots = slots
        self._steps_left = _SEARCH_STEPS

    def within(self, limit: int, runs: list[Events], placed: int = 0) -> list[Events] | None:
        """A packing into at most `limit` runs that extends `runs`, which hold the first `placed` needs."""
        if placed == len(self._needs):
            return runs
        self._steps_left -= 1
        if self._steps_left < 0:
            return None
        need = self._needs[placed]
        if any(need <= run for run in runs):
            return self.within(limit, runs, placed + 1)
        options = [[*runs[:i], runs[i] | need, *runs[i + 1 :]] for i in _choices(need, runs, self._slots)]
        if len(runs) < limit:
            options.append([*runs, need])
        for option in options:
            if found := self.within(limit, option, placed + 1):
                return found
        return None
