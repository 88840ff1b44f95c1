"""Reads what rocprof (v1, ROCm 3.5 to 6.2) left behind: raw text records, results.db and results.csv."""
