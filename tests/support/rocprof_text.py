"""Writes rocprof's raw records by hand."""

import csv
import itertools
from pathlib import Path

import rocprof_py

# Real times are this long, which is how the reader tells a damaged record from other output.
START = 5_000_000_000_000
_folder_numbers = itertools.count()


def call_line(begin, text, call_id=None, *, length=50, pid=7, tid=None):
    suffix = "" if call_id is None else f" :{call_id}"
    return f"{START + begin}:{START + begin + length} {pid}:{tid or pid} {text}{suffix}"


def launch_line(begin, kernel, call_id=None, *, stream="0", **more):
    arguments = (
        f"numBlocks={{z=1, y=2, x=3}}, dimBlocks={{z=1, y=1, x=64}}, sharedMemBytes=0, stream={stream}"
    )
    return call_line(
        begin, f"hipLaunchKernel(function_address=0x10, {arguments}) kernel={kernel}", call_id, **more
    )


def op_line(begin, name, call_id, *, length=100, pid=7, device=0, queue=0):
    return f"{START + begin}:{START + begin + length} {device}:{queue} {name}:{call_id}:{pid}"


def async_copy_line(begin, number, *, length=100, pid=7):
    return f"{START + begin}:{START + begin + length} async-copy:{number}:{pid}"


def roctx_line(time, operation, text="", *, range_id=0, pid=7, tid=None):
    return f'{START + time} {pid}:{tid or pid} {operation}:{range_id}:"{text}"'


def dispatch_lines(index, kernel, counters=(), *, begin=None, pid=7, gpu=0):
    """`counters` maps names to values."""
    properties = (
        f"gpu-id({gpu}), queue-id(1), queue-index({index}), pid({pid}), tid({pid}), grd(1024), wgr(256), "
        "lds(512), scr(0), arch_vgpr(8), accum_vgpr(4), sgpr(16), wave_size(64), sig(0x0), obj(0x7f00)"
    )
    times = (
        ""
        if begin is None
        else ", time({},{},{},{})".format(*(START + begin + t for t in (-10, 0, 100, 120)))
    )
    values = (f"  {name} ({value})" for name, value in dict(counters).items())
    return "\n".join([f'dispatch[{index}], {properties}, kernel-name("{kernel}"){times}', *values])


def write_files(folder, **files):
    """Each keyword is a file's name without .txt, given lines or bytes."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        text = content if isinstance(content, bytes) else "".join(line + "\n" for line in content).encode()
        (folder / f"{name}.txt").write_bytes(text)
    return folder


def load_files(parent, **files):
    """The database of a new run folder with these files."""
    return rocprof_py.load(write_files(parent / f"run{next(_folder_numbers)}", **files)).database


def faults(database):
    """Code, file name and line of each warning."""
    rows = database.rows("SELECT code, source, line FROM diagnostics WHERE severity != 'info'")
    return [(code, source and Path(source).name, line) for code, source, line in rows]


def csv_rows(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
