"""Semantic video object segmentation in JAX."""
