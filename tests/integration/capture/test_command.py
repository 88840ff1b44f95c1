"""rocprof-py around any program: its streams and status, the spool, and what is refused."""

import errno
import mmap
import os
import signal
import sys
import tempfile

import pytest

from rocprof_py.capture import machine


def test_input_output_arguments_and_status_pass_through(system_runtime, profile):
    script = 'cat; printf "[%s]" "$@"; echo complaint >&2; exit 7'
    run = profile(system_runtime, "sh", "-c", script, "sh", "a b", "-o", "--", "", stdin="typed\n", status=7)
    assert run.out == "typed\n[a b][-o][--][]"
    assert run.err.startswith("complaint\n")
    assert run.value("SELECT message FROM diagnostics WHERE code = 'app_failed'").endswith("status 7")


def test_the_status_passes_through_where_sigchld_is_ignored(system_runtime, profile_here):
    script = "import signal, sys; sys.exit(7 if signal.getsignal(signal.SIGCHLD) == signal.SIG_IGN else 1)"
    before = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        profile_here(system_runtime, sys.executable, "-c", script, status=7)
    finally:
        signal.signal(signal.SIGCHLD, before)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["./absent"], "./absent does not exist"),
        (["absent-program"], "is not on PATH"),
        (["./notes.txt"], "is not executable"),
        (["."], "is a folder"),
        (["--stats"], "name a program"),
        (["covnert", "x"], "did you mean convert?"),
        (["-o", "notes.txt/results", "touch", "ran"], "cannot write to notes.txt"),
        (["-d", "notes.txt", "touch", "ran"], "cannot write to notes.txt"),
        (["-o", "%env{NOT_SET}%", "touch", "ran"], "NOT_SET, which is not set"),
        (["--format", "xml", "touch", "ran"], "xml"),
        (["--virtual-gpu", "--pmc", "SQ_WAVE", "touch", "ran"], "SQ_WAVES"),
        (["--virtual-gpus", "0", "touch", "ran"], "from 1 to 16"),
    ],
)
def test_one_line_before_anything_runs(cli, tmp_path, words, complaint):
    (tmp_path / "notes.txt").touch()
    refused = cli(*words)
    assert (refused.status, refused.out, refused.err.count("\n")) == (2, "", 1)
    assert complaint in refused.err
    assert os.listdir(tmp_path) == ["notes.txt"]


def test_without_a_gpu_the_app_runs_after_a_warning_that_names_the_flag(cli, monkeypatch, tmp_path):
    monkeypatch.setattr(machine, "DRIVER_DEVICE", str(tmp_path / "kfd"))
    done = cli("--format", "db", "echo", "ran")
    assert (done.status, done.out) == (0, "ran\n")
    assert "--virtual-gpu" in done.err.splitlines()[0]


def test_the_format_that_the_output_name_ends_in_is_written(system_runtime, profile_here):
    run = profile_here(system_runtime, "-o", "x.pftrace", "true")
    assert sorted(os.listdir(run.folder)) == ["x.db", "x.pftrace"]


def test_kept_spools_do_not_replace_each_other(system_runtime, profile_here, cli):
    for scenario in "events", "copies":
        run = profile_here(system_runtime, "-d", "kept", system_runtime.program("work"), scenario)
    spool = run.err.partition("the spool is kept in ")[2].split()[0]
    assert len(os.listdir("kept")) == 2
    assert cli("convert", spool, "-o", "again", "--format", "db").status == 0
    for view in "api", "kernels", "memcopies", "agents":
        sql = f"SELECT * FROM {view}"
        assert sorted(run.rows(sql, database="again.db")) == sorted(run.rows(sql))
    refused = cli("convert", "kept")
    assert refused.status == 2 and os.path.basename(spool) in refused.err


def test_without_shared_mappings(system_runtime, profile_here, cli, monkeypatch, tmp_path_factory):
    local = tmp_path_factory.mktemp("local")

    def map_only_locally(descriptor, *arguments, map_file=mmap.mmap):
        if not os.readlink(f"/proc/self/fd/{descriptor}").startswith(str(local)):
            raise OSError(errno.ENODEV, os.strerror(errno.ENODEV))
        return map_file(descriptor, *arguments)

    monkeypatch.setattr(mmap, "mmap", map_only_locally)
    monkeypatch.setattr(tempfile, "tempdir", str(local))
    assert profile_here(system_runtime, "printenv", "ROCPROF_PY_SPOOL").out.startswith(str(local))
    refused = cli("-d", "kept", "true")
    assert refused.status == 2 and "give -d a folder on a local disk" in refused.err
