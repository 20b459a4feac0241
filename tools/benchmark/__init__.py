"""Measures jaxvos beside what people would use instead: `python -m tools.benchmark --help`."""
