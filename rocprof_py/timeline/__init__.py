"""Timelines for Perfetto. `export.export_timeline` writes one; `viewer.open_in_perfetto` shows one."""
