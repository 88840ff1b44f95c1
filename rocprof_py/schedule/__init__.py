"""The dependency graph of a trace, its replay as traced or as a what-if, and filters and shards."""
