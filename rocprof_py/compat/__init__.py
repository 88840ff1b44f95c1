"""What scripts written for rocprof expect: its CSV files and its short kernel names."""
