"""A trace as a folder of Parquet files, partitioned by rank. schemas/dataset/format.md describes it."""
