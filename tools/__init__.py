"""The `@tool` functions, and their argument models."""
