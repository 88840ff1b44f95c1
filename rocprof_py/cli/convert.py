"""rocprof-py convert"""

import argparse

from rocprof_py.cli.common import add_output_arguments, progress_bar
from rocprof_py.cli.rocprof_flags import add_naming_options, output_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="files or folders; formats are recognised")
    add_output_arguments(parser)
    add_naming_options(parser)
    parser.add_argument("--strict", action="store_true", help="exit 1 if any record is lost or in doubt")
    parser.add_argument(
        "--merge-traces", action="store_true", help="merge unrelated runs that share a folder"
    )


def run(arguments: argparse.Namespace) -> int:
    from rocprof_py.conversion import convert
    from rocprof_py.reports.summary import print_summary

    meta, amend = output_settings(arguments)
    with progress_bar() as progress:
        conversion = convert(
            arguments.inputs,
            arguments.output or "results",
            formats=arguments.format,
            merge=arguments.merge_traces,
            meta=meta,
            amend=amend,
            progress=progress,
        )
    print_summary(conversion.trace.database, conversion.paths)
    if arguments.strict:
        conversion.require_clean()
    return 0
