"""A spool that was cut, altered or written by a later version. The original comes from a real run."""

import json
import shutil
import sqlite3
import struct
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rocprof_py
from rocprof_py.readers.spool.layout import EVENTS, PAGE_BYTES
from rocprof_py.readers.spool.manifest import Manifest, load_manifest

CALLS = 1201


@pytest.fixture(scope="module")
def original(system_runtime, profile):
    run = profile(system_runtime, "-d", "kept", system_runtime.program("endings"), "return")
    (folder,) = (run.folder / "kept").iterdir()
    return folder


@pytest.fixture
def spool_file(original, tmp_path):
    return next(shutil.copytree(original, tmp_path / "spool").glob("*.spool"))


def converted(path):
    """The number of calls, and the codes of the faults."""
    conversion = rocprof_py.convert(path, path.parent / "out", formats="db", allow_empty=True)
    conversion.trace.close()
    with closing(sqlite3.connect(conversion.paths[0])) as database:
        faults = {
            code for (code,) in database.execute("SELECT code FROM diagnostics WHERE severity != 'info'")
        }
        return database.execute("SELECT count(*) FROM api").fetchone()[0], faults


def records(path):
    with closing(sqlite3.connect(path)) as database:
        return [database.execute(f"SELECT * FROM {view}").fetchall() for view in ("api", "kernels", "agents")]


def overwrite(path, offset, content):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(content)


def test_a_whole_spool(spool_file):
    assert converted(spool_file.parent) == (CALLS, set())


def test_a_cut_file_keeps_its_beginning(spool_file):
    spool_file.write_bytes(spool_file.read_bytes()[: 6 * PAGE_BYTES])  # The calls alone take five pages.
    calls, faults = converted(spool_file.parent)
    assert 0 < calls < CALLS and "spool_cut" in faults


def test_a_damaged_chunk_costs_only_itself(spool_file):
    overwrite(spool_file, spool_file.read_bytes().index(EVENTS), b"damaged!")
    calls, faults = converted(spool_file.parent)
    most_in_first_chunk = 512 // 16
    assert CALLS - most_in_first_chunk < calls < CALLS and "damaged_spool" in faults


@settings(max_examples=25)
@given(st.integers(0, 1 << 30), st.sampled_from([1, 8, 512, PAGE_BYTES, 40 * PAGE_BYTES]))
def test_zeros_are_found_unless_they_cost_nothing(original, tmp_path_factory, place, length):
    folder = shutil.copytree(original, tmp_path_factory.mktemp("zeroed") / "spool")
    (path,) = folder.glob("*.spool")
    used = [offset for offset, byte in enumerate(path.read_bytes()) if byte and offset >= PAGE_BYTES]
    offset = used[place % len(used)]
    overwrite(path, offset, bytes(min(length, path.stat().st_size - offset)))

    assert converted(folder)[1] or records(folder.parent / "out.db") == records(
        original.parents[1] / "results.db"
    )


def test_a_chunk_that_became_zeros_is_found(spool_file):
    (size,) = struct.unpack_from("<I", spool_file.read_bytes(), PAGE_BYTES + 8)
    overwrite(spool_file, PAGE_BYTES, bytes(size))
    assert "damaged_spool" in converted(spool_file.parent)[1]


def test_a_chunk_that_became_zeros_is_found_in_version_1(sample):
    path = next(sample("0.1.0-hip-6.3.3").rglob("*.spool"))
    (size,) = struct.unpack_from("<I", path.read_bytes(), PAGE_BYTES + 8)
    overwrite(path, PAGE_BYTES, bytes(size))
    assert "damaged_spool" in converted(path.parent)[1]


def test_a_file_that_was_never_written(spool_file):
    (spool_file.parent / "host.1.1.spool").touch()
    assert converted(spool_file.parent) == (CALLS, {"spool_unwritten"})


@pytest.mark.parametrize("content", [None, b"", b'{"format": "rocprof-py spool", "vers'])
def test_the_records_are_read_without_the_manifest(spool_file, content):
    manifest = spool_file.parent / "run.json"
    manifest.unlink() if content is None else manifest.write_bytes(content)
    calls, faults = converted(spool_file.parent)
    assert calls == CALLS and "no_manifest" in faults


def test_a_newer_file_is_refused(spool_file):
    overwrite(spool_file, 8, struct.pack("<q", 99))
    with pytest.raises(rocprof_py.InputError, match="spool version 99; upgrade"):
        converted(spool_file.parent)


def test_a_newer_manifest_is_refused(spool_file):
    manifest = spool_file.parent / "run.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 99}))
    with pytest.raises(rocprof_py.InputError, match="spool version 99; upgrade"):
        converted(spool_file.parent)


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(2, 5000), st.binary(min_size=8, max_size=8)), min_size=1, max_size=200))
def test_altered_words_never_end_a_conversion(original, tmp_path_factory, changes):
    folder = shutil.copytree(original, tmp_path_factory.mktemp("altered") / "spool")
    (path,) = folder.glob("*.spool")
    for word, content in changes:
        overwrite(path, 8 * word, content)
    assert converted(folder)[0] > CALLS / 2


def test_the_end_of_a_run_is_noted_without_more_room_on_the_disk(tmp_path):
    manifest = Manifest(command="./app größe", expected=["hip", "hsa", "roctx"], rank=10**9)
    manifest.save(tmp_path)
    before = (tmp_path / "run.json").stat()
    manifest.pid, manifest.return_code = 4_000_000, -9
    manifest.save(tmp_path)
    after = (tmp_path / "run.json").stat()
    assert (after.st_ino, after.st_size) == (before.st_ino, before.st_size)
    assert load_manifest(tmp_path) == manifest
