"""One reader per input format. A reader knows its format and the model, nothing else."""
