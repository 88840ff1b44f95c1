"""Names from a trace stay text on the terminal, in CSV and in the HTML page."""

import csv
import io
import shutil

import pytest

from rocprof_py.reports.registry import REPORTS
from tests.support.planned_traces import diagnostic

MARKUP = "\"'></title></style><img src=x onerror=alert(1)><script>alert(2)</script>{{ 7 * 7 }}"
NAME = f"=1+1{MARKUP}\x1b]0;title\x07\r\n\x9b31m\u202e"


@pytest.fixture
def hostile(planned, tmp_path):
    """A trace with one finding, and the name wherever a trace has text."""
    planned.range(NAME, 0, 60_000)
    planned.host_op(NAME, 0, 60_000)
    planned.launch(0, 5, 20_000, NAME)
    planned.launch(49_995, 50_000, 60_000, NAME)
    planned.call(NAME, 60_000, 60_001)
    text = "(SELECT text FROM string WHERE text LIKE '=1+1%')"
    return planned.write(
        tmp_path / "<b>.db",
        diagnostic("bad_record"),
        f"UPDATE diagnostic SET message = {text}, source = {text}",
        f"INSERT INTO meta_entry VALUES ('command', {text}), ('predicted', {text})",
    )


@pytest.fixture
def commands(hostile):
    every_report = ("stats", hostile, "--report", ",".join(REPORTS))
    return [every_report, ("analyze", hostile), ("check", hostile), ("diff", hostile, hostile)]


def test_the_terminal_gets_no_control_codes(cli, commands, hostile):
    for words in [*commands, ("convert", hostile, "-o", "again")]:
        outcome = cli(*words)
        text = outcome.out + outcome.err
        assert "=1+1" in text and text.replace("\n", "").isprintable()


def test_no_cell_is_a_formula(cli, commands):
    for words in commands:
        cells = [
            cell for row in csv.reader(io.StringIO(cli(*words, "--csv").out, newline="")) for cell in row
        ]
        assert any(cell.startswith("'=1+1") for cell in cells)
        assert not any(cell.startswith("=") for cell in cells)


def test_in_a_browser_the_page_draws_its_plots_and_loads_and_runs_nothing(cli, hostile, tmp_path):
    sync_api = pytest.importorskip("playwright.sync_api")
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    assert cli("analyze", hostile, "--html", "page.html").status == 0
    address, requests = (tmp_path / "page.html").as_uri(), []

    with sync_api.sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)

        assert requests == [address]
        assert page.locator("script, img, b, [onerror]").count() == 0
        assert page.title().startswith("<b>.db")
        assert MARKUP in page.inner_text("article") and MARKUP in page.inner_text("table")
        assert "30.0 ms at stake" in page.inner_text("article h3")
        compute, idle = (page.locator(f".shares .{part}").bounding_box() for part in ("compute", "idle"))
        assert compute["width"] == pytest.approx(idle["width"], rel=0.01) and idle["width"] > 100
        assert page.locator("svg path.compute").bounding_box()["height"] > 50
        assert page.locator(".slices .compute").count() == 2


def test_the_page_never_replaces_the_trace(cli, hostile):
    before = hostile.read_bytes()

    assert cli("analyze", hostile, "--html", hostile).status == 2
    assert hostile.read_bytes() == before
