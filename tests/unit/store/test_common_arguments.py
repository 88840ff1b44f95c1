"""An argument text that many calls have is stored once, and every reader gives it back."""

import json
import sqlite3
from contextlib import closing

import pytest

import rocprof_py
from rocprof_py.store import common_arguments
from tests.support.contents import rows
from tests.support.traces import build_trace, call

LONG = "name(" + "é" * 1000 + ")"
ARGS = [f"size({n})" if n % 4 == 0 else (LONG, "flags(0)", "")[n % 4 - 1] for n in range(400)]


def write(path, args=ARGS, start=0):
    calls = [call("hipInit", start + 10 * n, start + 10 * n + 5, args=text) for n, text in enumerate(args)]
    build_trace(path, batch_rows=150, calls=calls).close()
    return path


def args_in(path):
    return [text for _, text in sorted(rows(path, "SELECT begin_ns, args FROM api"))]


def test_the_view_and_the_frame_have_each_text_and_the_file_has_it_once(tmp_path):
    path = write(tmp_path / "t.db")
    assert args_in(path) == ARGS
    assert rocprof_py.load(path).api.sort_values("begin_ns")["args"].tolist() == ARGS
    assert path.read_bytes().count("é".encode()) <= 1000


@pytest.mark.parametrize("extension", ["json", "parquet"])
def test_an_export_has_each_text(tmp_path, cli, extension):
    output = tmp_path / f"out.{extension}"
    assert cli("export", write(tmp_path / "t.db"), "-o", output).status == 0
    if extension == "json":
        calls = [each for each in json.loads(output.read_text())["traceEvents"] if each["name"] == "hipInit"]
        found = [each["args"].get("args", "") for each in sorted(calls, key=lambda each: each["ts"])]
    else:
        found = rocprof_py.load(output).api.sort_values("begin_ns")["args"].tolist()
    assert found == ARGS


def test_a_merge_and_a_cut_keep_each_text(tmp_path, cli):
    others = ["stream(1)"] * 20
    inputs = write(tmp_path / "t.rank0.db"), write(tmp_path / "t.rank1.db", others, start=10_000)
    assert cli("convert", *inputs, "-o", tmp_path / "both", "--format", "db").status == 0
    assert args_in(tmp_path / "both.db") == ARGS + others
    assert cli("filter", tmp_path / "both.db", "--from", "9us", "-o", tmp_path / "cut").status == 0
    assert args_in(tmp_path / "cut.db") == others


def test_texts_past_the_room_for_them_stay_with_their_calls(tmp_path, monkeypatch):
    monkeypatch.setattr(common_arguments, "_MOST_CHARACTERS", 500)
    path = write(tmp_path / "t.db")
    assert args_in(path) == ARGS
    assert rows(path, "SELECT text FROM string WHERE text GLOB '*(*'") == [("flags(0)",)]


def test_a_database_of_version_2_opens(tmp_path):
    path = write(tmp_path / "t.db")
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(
            """UPDATE api_call SET args = (SELECT args FROM api WHERE api.id = api_call.id);
            DROP VIEW api; CREATE VIEW api AS SELECT id, args FROM api_call;
            PRAGMA writable_schema = ON; ALTER TABLE api_call DROP common_args_id; PRAGMA user_version = 2"""
        )
    assert rocprof_py.load(path).api.sort_values("begin_ns")["args"].tolist() == ARGS
