"""Cuts a trace into parts that stand alone: a filtered copy, or shards."""
