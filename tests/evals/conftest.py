from tests.cli.conftest import command, desk

__all__ = ["command", "desk"]
