"""The options of every command that prints a table."""

import argparse
import sys

_ROWS_AS_TEXT = 40


def add_style_options(parser: argparse.ArgumentParser) -> None:
    """Add `--json` and `--csv`. They set `style`, which `print_table` takes."""
    group = parser.add_mutually_exclusive_group()
    group.add_argument(
        "--json", dest="style", action="store_const", const="json", help="print a JSON list of row objects"
    )
    group.add_argument("--csv", dest="style", action="store_const", const="csv", help="print CSV")
    parser.set_defaults(style="text")


def add_top_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--top",
        type=_row_count,
        metavar="N",
        help=f"show N rows, or all with 0 (default: {_ROWS_AS_TEXT} as text, all as JSON or CSV)",
    )


def row_limit(arguments: argparse.Namespace, as_text: int = _ROWS_AS_TEXT) -> int | None:
    """The `limit` of `print_table`."""
    if arguments.top is None:
        return as_text if arguments.style == "text" else None
    return arguments.top or None


def _row_count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is not a number of rows")
    return min(int(text), sys.maxsize)
