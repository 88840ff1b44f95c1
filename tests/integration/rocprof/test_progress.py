"""Long conversions show how far they are."""

import os
import pty
import subprocess
import sys
from collections import defaultdict
from contextlib import suppress

import pytest

import rocprof_py
from benchmarks.generate import generate


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    generate(folder, calls=2000)
    return folder


def test_reading_and_writing_rise_to_the_end(run, tmp_path):
    fractions = defaultdict(list)
    rocprof_py.convert(run, tmp_path / "out", progress=lambda stage, done: fractions[stage].append(done))
    for stage in ("reading", "writing the timeline"):
        assert fractions[stage] == sorted(fractions[stage])
        assert fractions[stage][0] < fractions[stage][-1] == pytest.approx(1, abs=0.01)


def test_a_log_gets_plain_lines(run, cli, monkeypatch):
    monkeypatch.setattr("rocprof_py.cli.common.SECONDS_BETWEEN_PROGRESS_LINES", 0)
    assert "rocprof-py: reading: 100%\n" in cli("convert", run).err


def test_a_terminal_gets_a_bar(run, tmp_path):
    terminal, device = pty.openpty()
    command = [sys.executable, "-m", "rocprof_py", "convert", run]
    shown = b""
    with subprocess.Popen(command, cwd=tmp_path, stderr=device, env={**os.environ, "TERM": "xterm"}):
        os.close(device)
        with suppress(OSError):  # how a terminal ends
            while text := os.read(terminal, 4096):
                shown += text
    os.close(terminal)
    assert b"reading" in shown
    assert b"%" in shown
