"""Every real trace in the corpus, in both formats, in the real Perfetto."""

import pytest

import rocprof_py
from rocprof_py.readers.detect import find_runs
from tests.fixtures.corpus import corpus_folder

WITHOUT_RECORDS = ("empty-run", "input-files", "v3-input-files")
SETS = [
    str(path.relative_to(corpus_folder()))
    for path in sorted(corpus_folder().glob("*/*"))
    if path.is_dir() and path.name not in WITHOUT_RECORDS
]


@pytest.mark.filterwarnings("error:the timeline")
@pytest.mark.parametrize("name", SETS or ["no corpus"])
def test_slices_and_arrows_equal_the_databases(corpus, perfetto, tmp_path, name):
    for found in find_runs([corpus / name], merge=True):
        with rocprof_py.load([source.path for source in found.run.sources]) as trace:
            for ending in ("json", "pftrace"):
                perfetto.assert_equals_database(trace.export(tmp_path / f"t.{ending}").path, trace.path)


@pytest.mark.parametrize(("name", "arrows"), [("roctracer-6.0-sys", 300), ("hipkittens-sys-trace", 55)])
def test_every_op_has_its_arrow(corpus, perfetto, tmp_path, timeline_format, name, arrows):
    with rocprof_py.load(corpus / "legacy" / name) as trace:
        perfetto.open(trace.export(tmp_path / f"t.{timeline_format}").path)
    assert len(perfetto.launch_arrows()) == arrows
    assert all(
        start.category == "hip" and start.begin <= end.begin for start, end in perfetto.launch_arrows()
    )
