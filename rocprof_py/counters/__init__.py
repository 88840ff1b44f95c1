"""Hardware counters: definitions, expressions, input files, passes and their results."""
