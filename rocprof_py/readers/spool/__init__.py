"""Reads the spool: what the tracer wrote while the app ran. schemas/spool/README.md describes it."""
