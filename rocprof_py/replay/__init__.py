"""Lifts kernels out of a run, replays them alone, verifies and tunes them. docs/replay.md is the manual.

>>> (recording,) = record(["./app"], "kernels", kernel="saxpy").recordings
>>> replay(recording, block=(128,)).median_ns
"""

from rocprof_py.replay.blobs import Blob
from rocprof_py.replay.options import ReplayOptions
from rocprof_py.replay.recorder import RecordedRun, record
from rocprof_py.replay.recording import Recording, open_recordings
from rocprof_py.replay.relocation import Place
from rocprof_py.replay.replaying import replay
from rocprof_py.replay.results import Mismatch, Outcome, Replay
from rocprof_py.replay.tolerance import Tolerance
from rocprof_py.replay.tuning import Trial, Tuning, tune

__all__ = [
    "Blob",
    "Mismatch",
    "Outcome",
    "Place",
    "RecordedRun",
    "Recording",
    "Replay",
    "ReplayOptions",
    "Tolerance",
    "Trial",
    "Tuning",
    "open_recordings",
    "record",
    "replay",
    "tune",
]
