"""Lets two stages of a conversion use two cores. It pays where a stage runs native code."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import repeat, takewhile
from threading import Event
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# A `count` for stages whose pace varies from item to item, and whose items are small.
SEVERAL = 3


def mapped_ahead(
    function: Callable[[Item], Result], items: Iterable[Item], count: int = 1
) -> Generator[Result, None, None]:
    """Like `map`, but another thread works on the next `count` items while a result is in use."""
    worker = ThreadPoolExecutor(1)
    waiting: deque[Future[Result]] = deque()
    try:
        for item in items:
            waiting.append(worker.submit(function, item))
            if len(waiting) > count:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        worker.shutdown(cancel_futures=True)


def produced_ahead(items: Iterator[Item], count: int = 1) -> Generator[Item, None, None]:
    """The items, none of them None. Another thread makes the next `count` while one is in use."""
    with closing(mapped_ahead(lambda _: next(items, None), repeat(None), count)) as results:
        for item in results:
            if item is None:
                return
            yield item


@contextmanager
def run_meanwhile(*jobs: Iterator[object]) -> Iterator[None]:
    """Each job runs to its end on its own thread. After an error in the block, only to its next yield."""
    given_up = Event()

    def run(job: Iterator[object]) -> None:
        deque(takewhile(lambda _: not given_up.is_set(), job), maxlen=0)

    with ThreadPoolExecutor(len(jobs)) as workers:
        try:
            results = workers.map(run, jobs)
            yield
            list(results)
        finally:
            given_up.set()
