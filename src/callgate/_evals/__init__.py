"""Trying an agent out: comparisons, and conversations with expectations."""
