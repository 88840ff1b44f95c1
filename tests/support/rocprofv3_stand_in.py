"""A stand-in for rocprofv3, which needs an AMD GPU.

It takes the options that the real one has in ROCm 6.2 or 7.0, writes a made-up trace where that would,
and replaces itself with the app as that does. STAND_IN_LOG gets each call's options as a line of JSON.
"""

import argparse
import json
import os
import sys
from pathlib import Path

from tests.support.foreign import write_rocprofv3_json


def _parser(is_old):
    parser = argparse.ArgumentParser(prog="rocprofv3", allow_abbrev=False)
    for domain in ("hip", "hsa", "marker", "kernel", "memory-copy"):
        parser.add_argument(f"--{domain}-trace", action="store_true", default=None)
    parser.add_argument("-i", "--input", type=Path)
    parser.add_argument("-d", "--output-directory", type=Path, required=True)
    parser.add_argument("--output-format", nargs="+", choices=("csv", "json", "pftrace"))
    if not is_old:
        parser.add_argument("--selected-regions", action="store_true", default=None)
        for name in ("pmc", "kernel-iteration-range", "collection-period", "collection-period-unit"):
            parser.add_argument(f"--{name}", nargs="+")
        for name in ("include", "exclude"):
            parser.add_argument(f"--kernel-{name}-regex")
    return parser


def main(words):
    is_old = os.environ.get("STAND_IN_ROCM") == "6.2"
    end = words.index("--") if "--" in words else len(words)
    options, app = _parser(is_old).parse_args(words[:end]), words[end + 1 :]
    with open(os.environ["STAND_IN_LOG"], "a") as log:
        given = {name: value for name, value in vars(options).items() if value is not None}
        print(json.dumps(given, default=str), file=log)
    folder, counters = options.output_directory, getattr(options, "pmc", None) or ()
    if options.input:
        folder, counters = folder / "pmc_1", options.input.read_text().removeprefix("pmc:").split()
    names = [counter.partition(":device=")[0] for counter in counters]
    for process in range(int(os.environ.get("STAND_IN_PROCESSES", 1))):
        write_rocprofv3_json(folder if is_old else folder / "node7", names, os.getpid() + process)
    os.execvp(app[0], app)


if __name__ == "__main__":
    main(sys.argv[1:])
