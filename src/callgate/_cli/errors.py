"""Keeps tracebacks off the screen: a person sees one line, and the log file has the rest."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path

import typer

from callgate import CallgateError
from callgate._cli.common import say
from callgate._util.projects import user_folder

_logger = logging.getLogger("callgate")


def log_path() -> Path:
    return user_folder() / "errors.log"


def complain(message: str) -> None:
    say(f"Error: {_flat(message)}", style="red", err=True)


def _flat(message: object) -> str:
    return " ".join(str(message).splitlines())


class _OneLine(logging.Handler):
    """Shows warnings and errors on stderr, and keeps their tracebacks in the log file."""

    def emit(self, record: logging.LogRecord) -> None:
        line, _, more = record.getMessage().partition("\n")
        if record.exc_info or more:
            with suppress(OSError):  # a read-only home must not end the run
                self._keep(record)
                line = f"{line.rstrip('.')}. The details are in {log_path()}"
        say(f"{record.levelname.capitalize()}: {line}", style="yellow", err=True)

    def _keep(self, record: logging.LogRecord) -> None:
        log_path().parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        file = RotatingFileHandler(log_path(), maxBytes=1_000_000, backupCount=1, encoding="utf-8")
        file.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        file.emit(record)
        file.close()


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn whatever goes wrong inside into one line and an exit code."""
    handler = _OneLine(logging.WARNING)
    _logger.addHandler(handler)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _logger.warning("%s", _flat(message))
            yield
    except CallgateError as error:
        complain(str(error))
        raise SystemExit(1) from None
    except KeyboardInterrupt:
        say("Interrupted.", err=True)
        raise SystemExit(130) from None
    except (typer.Exit, typer.Abort, typer.TyperException, BrokenPipeError):
        raise  # Typer's to handle
    except Exception as error:
        from callgate._util.logs import log_exception

        log_exception(f"Unexpected {type(error).__name__}", error, {})
        raise SystemExit(1) from None
    finally:
        _logger.removeHandler(handler)
