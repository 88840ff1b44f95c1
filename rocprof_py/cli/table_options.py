"""The options of every command that prints a table."""

import argparse


def add_style_options(parser: argparse.ArgumentParser) -> None:
    """Add `--json` and `--csv`. They set `style`, which `print_table` takes."""
    group = parser.add_mutually_exclusive_group()
    group.add_argument(
        "--json", dest="style", action="store_const", const="json", help="print a JSON list of row objects"
    )
    group.add_argument("--csv", dest="style", action="store_const", const="csv", help="print CSV")
    parser.set_defaults(style="text")
