"""The summary and the plots."""

import io
import sys

import pytest
from matplotlib.figure import Figure

from rocprof_py import UsageError
from rocprof_py.model.batches import OpKind
from tests.support.traces import build_trace, call, op

T, MS = 10**18, 10**6
HOSTILE = "<img src=x onerror=f()>$\\bad{$\x1b[2J"
PLOTS = ["kernels", "api", "durations", "copies", "memory", "streams"]


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    def at(begin_ms, end_ms):
        return T + begin_ms * MS, T + end_ms * MS

    return build_trace(
        tmp_path_factory.mktemp("display") / "t.db",
        calls=[
            call("hipMalloc", *at(0, 0), 1, f"ptr=0x1000, size={2**21}"),
            call("hipMemcpy", *at(1, 4), 2, "dst=0x1000, src=0x20, sizeBytes=4000000, kind=1"),
            call("hipFree", *at(20, 20), 3, "ptr=0x1000"),
        ],
        ops=[
            op("copy", *at(2, 4), 2, OpKind.COPY),
            op("gemm", *at(5, 8), stream=1),
            op("gemm", *at(8, 12), stream=1),
            op(HOSTILE, *at(15, 16), stream=1),
            op("gemm", 0, T, stream=1),
        ],
    )


def plot(trace, kind, **options):
    figure = Figure()
    axes = getattr(trace.plot, kind)(ax=figure.subplots(), **options)
    figure.savefig(io.BytesIO(), dpi=10)
    return axes


def test_the_summary_has_counts_totals_and_faults_as_text(trace):
    html = trace._repr_html_()
    assert "<code>.kernels</code> 4" in html and "7.00 ms" in html and "warning: " in html
    assert "&lt;img src=x" in html and "<img" not in html and "\x1b" not in html


def test_totals_leave_out_impossible_times(trace):
    axes = plot(trace, "kernels")
    assert [bar.get_width() for bar in axes.patches] == [1, 7]
    assert axes.get_yticklabels()[-1].get_text() == "gemm"
    assert [bar.get_width() for bar in plot(trace, "api", name="hipMemcpy").patches] == [3]


def test_the_median_duration_is_marked(trace):
    assert plot(trace, "durations", top=1).lines[0].get_xydata().tolist() == [[3500, 0]]


def test_copies_are_drawn_by_size_and_bandwidth(trace):
    assert plot(trace, "copies").lines[0].get_xydata().tolist() == [[4_000_000, 2]]


def test_memory_rises_and_falls(trace):
    assert plot(trace, "memory").lines[0].get_xydata().tolist() == [[0, 0], [0, 2], [20, 0]]


def test_a_stream_shows_when_it_was_busy(trace):
    [bars] = plot(trace, "streams", stream=1).collections
    assert [tuple(path.get_extents().intervalx) for path in bars.get_paths()] == [(5, 12), (15, 16)]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", PLOTS)
def test_an_empty_trace_gives_an_empty_plot(tmp_path, name):
    assert not plot(build_trace(tmp_path / "t.db"), name).has_data()


def test_without_matplotlib_the_error_says_what_to_install(trace, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(UsageError, match="pip install matplotlib"):
        trace.plot.kernels()
