"""Questions to the person at the terminal, or to whatever is piped in."""

import getpass
import json
import sys
from contextlib import suppress

from callgate import Approve, Call, Decision, Decline, UsageError
from callgate._cli.common import say
from callgate._cli.transcript import question_line

_YES = ("y", "yes", "t", "tak")
_NO = ("", "n", "no", "nie")


def read_line(prompt: str) -> str | None:
    """One line from stdin, or `None` at its end. The prompt never reaches a redirected stdout."""
    try:
        if sys.stdin.isatty() and sys.stdout.isatty():
            return input(prompt).strip()
        say(prompt, end="", err=True)
        line = input().strip()
    except EOFError:
        say(err=True)
        return None
    except UnicodeDecodeError:
        raise UsageError(f"The input is not {sys.stdin.encoding} text.") from None
    if not sys.stdin.isatty():
        say(line, err=True)
    return line


def operator() -> str | None:
    """The login name of the person at the terminal, to be stored with their decisions."""
    with suppress(OSError, KeyError):  # a container's user may have no name
        return getpass.getuser()
    return None


def decide(call: Call) -> Decision:
    """Ask about one call. Only a yes, or new arguments, lets it run."""
    say(f"Approval needed: {question_line(call)}", style="bold yellow", err=True)
    while True:
        answer = read_line("Run it? [y/N, a reason to decline, or new arguments as JSON] ") or ""
        word = answer.lower().rstrip(".!")
        if word in _YES or word in _NO:
            return word in _YES
        if not answer.startswith("{"):
            return Decline(answer)
        try:
            return Approve(json.loads(answer))
        except (ValueError, RecursionError):
            say("That is not valid JSON.", style="yellow", err=True)
