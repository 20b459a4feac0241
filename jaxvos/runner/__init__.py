"""Drives any recipe over a collection, and turns what it finds into results and files."""
