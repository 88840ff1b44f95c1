import pytest

from tests.support.traces import build_trace, call


def parsed(tmp_path, *texts):
    calls = [call("f", n, n + 1, args=text) for n, text in enumerate(texts, 1)]
    return build_trace(tmp_path / "t.db", calls=[call("other", 1, 2, args="x=1"), *calls]).arguments("f")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("dst=0x7f00, sizeBytes=64, stream=(nil)", {"dst": 0x7F00, "sizeBytes": 64, "stream": 0}),
        ("n={z=1, x=8}, empty={}, kind=-1", {"n.z": 1, "n.x": 8, "kind": -1}),
        ("p={extent={width=3}}, ms=30.5", {"p.extent.width": 3, "ms": 30.5}),
        ("handle=0xffffffffffffffff, flags=007", {"handle": 2**64 - 1, "flags": 7}),
        (
            "kernel=f<main::{lambda(int)#1}>(int, float), n=2",
            {"kernel": "f<main::{lambda(int)#1}>(int, float)", "n": 2},
        ),
        (
            "grid=[3,2,1], kind=hipMemcpyDefault",
            {"grid.x": 3, "grid.y": 2, "grid.z": 1, "kind": "hipMemcpyDefault"},
        ),
        ("({handle=7, b=1}, <uint64_t 0x10>, 3) = 0", {"arg0.handle": 7, "arg0.b": 1, "arg1": 16, "arg2": 3}),
        ('{"size": 5, "dims": [1, 2], "none": null}', {"size": 5, "dims": "[1,2]"}),
        ("huge=99999999999999999999", {"huge": "99999999999999999999"}),
        ("}} {= ,", {}),
        ("() = 0", {}),
        (None, {}),
    ],
)
def test_each_form_of_argument_text(tmp_path, text, expected):
    assert {name: column.iloc[0] for name, column in parsed(tmp_path, text).items()} == expected


def test_rows_are_by_call_id_and_what_a_call_lacks_is_null(tmp_path):
    frame = parsed(tmp_path, f"a={2**60 + 1}", "b=x", f"a={2**60 + 1}", "b=1")
    assert list(frame.index) == [2, 3, 4, 5]
    assert frame.a.dropna().to_dict() == {2: 2**60 + 1, 4: 2**60 + 1}
    assert frame.b.dropna().to_dict() == {3: "x", 5: "1"}


def test_a_function_that_was_never_called_has_no_rows(tmp_path):
    assert len(parsed(tmp_path)) == 0
