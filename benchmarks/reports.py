"""How long each report takes on a trace of a million calls, from the command line."""

from collections.abc import Iterator

from benchmarks.generate import generate
from benchmarks.harness import ROCPROF_PY, Bench, Figure, cost_of
from rocprof_py.conversion import convert

CALLS = 1_000_000
LIMIT_S = 3
REPORTS = ("gpu-time", "kernels", "api", "copies", "memory", "ranges", "launches", "gaps")


def measure(bench: Bench) -> Iterator[Figure]:
    generate(bench.folder / "reports-input", calls=CALLS, layout="pid")
    with convert([bench.folder / "reports-input"], bench.folder / "reports", formats=()).trace as trace:
        database = trace.path
    commands = {
        **{f"stats --report {name}": ["stats", database, "--report", name] for name in REPORTS},
        "stats": ["stats", database],
        "analyze": ["analyze", database],
        "check": ["check", database],
        "diff": ["diff", database, database],
    }
    for name, words in commands.items():
        yield Figure(f"{name}, 1M calls", cost_of([*ROCPROF_PY, *words]).wall_s, "s", at_most=LIMIT_S)
    page = cost_of([*ROCPROF_PY, "analyze", database, "--html", bench.folder / "reports.html"])
    yield Figure("analyze --html (six reports and the findings), 1M calls", page.wall_s, "s")
    yield Figure("analyze --html, peak memory", page.peak_mib, "MiB")
