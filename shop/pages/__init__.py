"""The shop's policy pages: cut into sections, stored, and searched."""
