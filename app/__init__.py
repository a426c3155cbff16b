"""The HTTP service. It translates requests and leaves the answering to the engine."""
