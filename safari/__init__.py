"""What the safari assistant's tools stand on: its table of places, and the weather service."""
