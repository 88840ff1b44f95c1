"""Finds out what will work on this machine, by trying it."""
