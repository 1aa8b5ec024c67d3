"""What the shop's tools stand on: its database, importers, connectors and site."""
