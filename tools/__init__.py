"""Scripts for research. Run them from the checkout, as in `python -m tools.benchmark`."""
