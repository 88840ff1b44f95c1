"""Jobs of many ranks: converting them side by side, aligning their clocks, and their Parquet data sets."""
