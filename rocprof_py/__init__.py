"""A profiler for AMD GPU programs."""
