"""The recording format. This is the only part of the tracer that replay may use."""

MANIFEST = "recording.json"
