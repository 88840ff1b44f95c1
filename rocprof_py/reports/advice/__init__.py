"""Advice rules. A rule is a function from one process's `Activity` to its `Finding`s.

Rules are registered in the entry-point group `rocprof_py.advice`, ours like any other package's.
"""

from rocprof_py.reports.activity import Activity
from rocprof_py.reports.advice.finding import Finding, Rule, Stake

__all__ = ["Activity", "Finding", "Rule", "Stake"]
