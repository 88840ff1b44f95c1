"""Marks, ranges and tracing control for Python programs. Without rocprof-py around them they do nothing."""

import ctypes
import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])
_SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "roctxMarkA": (None, [ctypes.c_char_p]),
    "roctxRangePushA": (ctypes.c_int, [ctypes.c_char_p]),
    "roctxRangePop": (ctypes.c_int, []),
    "roctxRangeStartA": (ctypes.c_uint64, [ctypes.c_char_p]),
    "roctxRangeStop": (None, [ctypes.c_uint64]),
    "roctracer_start": (None, []),
    "roctracer_stop": (None, []),
}


@functools.cache
def _roctx(name: str) -> Callable[..., Any]:
    """The function of the preloaded library. PyDLL keeps the interpreter's lock, which is quicker."""
    try:
        function = getattr(ctypes.PyDLL(None), name)
    except (AttributeError, OSError, TypeError):
        return lambda *arguments: 0
    function.restype, function.argtypes = _SIGNATURES[name]
    return cast("Callable[..., Any]", function)


def _encoded(name: object) -> bytes:
    return str(name).replace("\0", "\\0").encode(errors="backslashreplace")


class Range:
    """A context manager and a decorator. It can be entered again, and from any thread."""

    def __init__(self, name: str) -> None:
        if callable(name):
            raise TypeError('give the range a name, as in @rocprof_py.range("step")')
        self._name = _encoded(name)

    def __enter__(self) -> "Range":
        _roctx("roctxRangePushA")(self._name)
        return self

    def __exit__(self, *error: object) -> None:
        _roctx("roctxRangePop")()

    def __call__(self, function: _Function) -> _Function:
        @functools.wraps(function)
        def in_range(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return function(*arguments, **keywords)

        @functools.wraps(function)
        async def coroutine(*arguments: Any, **keywords: Any) -> Any:
            with self._started():
                return await function(*arguments, **keywords)

        @functools.wraps(function)
        def generator(*arguments: Any, **keywords: Any) -> Any:
            with self._started():
                return (yield from function(*arguments, **keywords))

        if inspect.isasyncgenfunction(function):
            raise TypeError("an asynchronous generator cannot be decorated; put `with` ranges inside it")
        if inspect.iscoroutinefunction(function):
            return cast("_Function", coroutine)
        return cast("_Function", generator if inspect.isgeneratorfunction(function) else in_range)

    @contextmanager
    def _started(self) -> Iterator[None]:
        """Coroutines and generators take turns on a thread, so their ranges do not nest."""
        range_id = _roctx("roctxRangeStartA")(self._name)
        try:
            yield
        finally:
            _roctx("roctxRangeStop")(range_id)


def range(name: str) -> Range:
    """A named range in the trace: `with rocprof_py.range("step"):`, or `@rocprof_py.range("step")`."""
    return Range(name)


def mark(name: str) -> None:
    """Put a named instant in the trace."""
    _roctx("roctxMarkA")(_encoded(name))


def start() -> None:
    """Start or resume tracing in this process."""
    _roctx("roctracer_start")()


def stop() -> None:
    """Pause tracing in this process."""
    _roctx("roctracer_stop")()
