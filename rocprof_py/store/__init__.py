"""The SQLite store: writing, opening and merging it, and the Trace class."""
