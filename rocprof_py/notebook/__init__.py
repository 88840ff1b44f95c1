"""What a `Trace` offers in a notebook beyond its views."""
