"""rocprofv2's CSV files, and those of rocprofiler-compute, which has taken over their column names."""
