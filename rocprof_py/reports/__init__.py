"""Answers drawn from a database: summary tables, advice, checks and comparisons."""
