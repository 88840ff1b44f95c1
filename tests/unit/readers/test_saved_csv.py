"""CSV as people save it gives the clean file's rows, or a diagnostic that names the cause."""

import csv
import io
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rocprof_py.model.diagnostics import Diagnostics
from rocprof_py.readers.source import Source
from rocprof_py.readers.tabular import blocks, find_header, integer, number, read_batches, text, time

COLUMNS = {
    "id": integer("dispatch_id"),
    "name": text("kernel_name"),
    "value": number("counter_value"),
    "begin": time("start_timestamp"),
    "end": time("end_timestamp"),
}
HEADER = ["Dispatch_Id", "Kernel_Name", "Counter_Value", "Start_Timestamp", "End_Timestamp"]
ROWS = [
    (1, "scale(float*, long)", 1234.5, 987654321000123001, 987654321000123002),
    (2, 'say "a", "b"; é', 0.25, 987654321000123003, 987654321000123004),
    (3000, "fill", 7.0, 987654321000123005, 987654321000123006),
]


def saved(rows=ROWS, header=HEADER, cell=str, **dialect):
    file = io.StringIO()
    csv.writer(file, **{"lineterminator": "\n", **dialect}).writerows(
        [header, *(map(cell, row) for row in rows)]
    )
    return file.getvalue()


def as_rocprofv3_writes(rows):
    return ",".join(HEADER) + "\n" + "".join('{},"{}",{},{},{}\n'.format(*row) for row in rows)


def with_decimal_comma(value):
    return value if isinstance(value, str) else f"{value:_}".replace(".", ",").replace("_", ".")


def read(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    source, sink = Source(path), SimpleNamespace(diagnostics=Diagnostics(), advance=lambda count: None)
    header = find_header(source, [name.lower() for name in HEADER])
    batches = read_batches(source, header, COLUMNS, sink)
    rows = [tuple(row[name] for name in COLUMNS) for batch in batches for row in batch.to_pylist()]
    return rows, [(fault.code, fault.line) for fault in sink.diagnostics]


FORMS = {
    "clean": saved(),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "unescaped quotes": as_rocprofv3_writes(ROWS),
    "tabs": saved(delimiter="\t"),
    "bars": saved(delimiter="|"),
    "semicolons": saved(delimiter=";"),
    "decimal commas": saved(delimiter=";", cell=with_decimal_comma),
    "decimal commas in quotes": saved(cell=with_decimal_comma),
    "thousands": saved(cell=lambda value: value if isinstance(value, str) else f"{value:,}"),
    "upper case": saved(header=[name.upper() for name in HEADER]),
    "spaces in the header": saved(header=[f" {name.replace('_', ' ')} " for name in HEADER]),
    "a title": "Kernels of Monday, run 2\n,,,,\n" + saved(),
    "a separator line": "sep=;\n" + saved(delimiter=";"),
    "blank rows": saved().replace("\n", "\n\n,,,,\n"),
    "a total": saved() + "Total,,1241.75,,\n",
    "an empty last column": saved().replace("\n", ",\n"),
    "joined files": saved(ROWS[:1]) + saved(ROWS[1:]),
    "one cell for each line": saved([[line] for line in saved().splitlines()[1:]], [",".join(HEADER)]),
    "no last line end": saved().rstrip(),
    "CRLF and a mark": "\ufeff" + saved(lineterminator="\r\n"),
    "CR": saved(lineterminator="\r"),
    "UTF-16": saved(delimiter="\t").encode("utf-16"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_form_gives_the_clean_rows(tmp_path, form):
    assert read(tmp_path / "file", FORMS[form]) == (ROWS, [])


@pytest.mark.parametrize(
    ("line", "kept", "code"),
    [
        ("4,k,1,8.1097E+14,100", [(4, "k", 1, None, 100)], "rounded_times"),
        ("4,k,#DIV/0!,1,2", [(4, "k", None, 1, 2)], "bad_number"),
        ("four,k,1,1,2", [], "bad_number"),
        ("the app printed this", [], "bad_record"),
    ],
)
def test_a_damaged_line_is_located(tmp_path, line, kept, code):
    assert read(tmp_path / "file", f"{saved()}{line}\n") == (ROWS + kept, [(code, 5)])


def test_a_number_that_can_be_read_in_two_ways_is_reported(tmp_path):
    assert read(tmp_path / "file", saved([(1, "k", "1.234", 1, 2)], delimiter=";"))[1] == [
        ("ambiguous_number", 2)
    ]


def test_a_last_line_cut_anywhere_is_not_taken_for_whole(tmp_path):
    whole = saved().rstrip()
    for length in range(whole.rindex("\n") + 2, len(whole)):
        assert read(tmp_path / "file", whole[:length]) == (ROWS[:2], [("cut_file", 4)])


@settings(max_examples=60)
@given(
    names=st.lists(st.text('ab,;"\n ()', min_size=1, max_size=8).map("k{}k".format), min_size=1, max_size=6),
    separator=st.sampled_from(",;\t"),
    block_bytes=st.integers(20, 200),
)
def test_any_name_survives_any_block_boundary(tmp_path_factory, names, separator, block_bytes):
    rows = [(index, name, 1, 10, 20) for index, name in enumerate(names)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "BLOCK_BYTES", block_bytes)
        assert read(tmp_path_factory.getbasetemp() / "names.csv", saved(rows, delimiter=separator)) == (
            rows,
            [],
        )
