"""Records with AMD's rocprofv3 in place of our tracer."""
