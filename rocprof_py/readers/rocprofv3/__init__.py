"""The CSV and JSON output of rocprofv3. Its SQLite output is in `rocpd`."""
