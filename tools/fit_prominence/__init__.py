"""Fits the default recipe's model of prominence."""
