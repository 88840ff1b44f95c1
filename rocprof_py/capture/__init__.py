"""Starting an application under the tracer."""
