"""Prompt templates, scratchpad formatters, and the embedded model's set sentences."""
