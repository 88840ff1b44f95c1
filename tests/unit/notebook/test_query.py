"""rocprof-py query"""

import io
import json

import pytest

from tests.support.traces import build_trace, op

T = 2**60 + 1


@pytest.fixture(autouse=True)
def database(tmp_path):
    return build_trace(tmp_path / "t.db", ops=[op("=cmd\x1b[2J", T, T + 5), op("größe", None, None)]).path


def test_values_are_exact_in_every_style(cli):
    sql = "select name, begin_ns from kernels;"
    assert json.loads(cli("query", "t.db", sql, "--json").out) == [
        {"name": "=cmd\x1b[2J", "begin_ns": T},
        {"name": "größe", "begin_ns": None},
    ]
    assert cli("query", "t.db", sql, "--csv").out.splitlines()[2] == "größe,"
    assert cli("query", "t.db", sql, "--csv").out.splitlines()[1].startswith("'=cmd")
    assert cli("query", "t.db", sql).out.split()[4:] == ["=cmd\\x1b[2J", str(T), "größe", "NULL"]


def test_each_cell_keeps_its_type(cli):
    out = cli("query", "t.db", f"select {T} as v union all select 0.5 union all select 'x'", "--json").out
    assert json.loads(out) == [{"v": T}, {"v": 0.5}, {"v": "x"}]


def test_sql_can_come_from_a_file_that_windows_saved(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("\ufeff-- all\r\nSELECT count(*) n\r\nFROM Kernels;\r\n"))
    assert cli("query", "t.db", "-", "--csv").out == "n\n2\n"


def test_without_sql_the_views_are_listed(cli):
    views = {row["view"]: row["columns"] for row in json.loads(cli("query", "t.db", "--json").out)}
    assert views["meta"] == "key, value"


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("select * from kernel", "did you mean kernels?"),
        ("select k.duration from kernels k", "did you mean duration_ns?"),
        ("selec 1", "syntax error"),
        ("", "write one SELECT"),
        ("select 1; select 2", "one statement at a time"),
        ("delete from op", "read-only"),
        ("delete from kernels", "read-only"),
        ("select abs(-9223372036854775807 - 1)", "overflow"),
    ],
)
def test_bad_sql_gets_one_line_and_changes_nothing(cli, database, sql, message):
    before = database.read_bytes()
    outcome = cli("query", "t.db", sql)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert message in outcome.err
    assert database.read_bytes() == before
