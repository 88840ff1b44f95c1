"""The one model of a trace: what readers deliver, and how calls are linked to GPU work."""
