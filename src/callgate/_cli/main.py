"""The `callgate` command: finds an agent's script and runs it."""

import runpy
import sys
from pathlib import Path

import typer

from callgate import CallgateError, UsageError
from callgate._cli.app import app_for, load_settings
from callgate._cli.common import INVOKED_AS, Script, say
from callgate._cli.errors import complain
from callgate._cli.new import new
from callgate._util.projects import Project, bundled_root

_HELP = """\
Usage: callgate new [--minimal] DIR
       callgate NAME COMMAND [OPTIONS]

  callgate new --minimal DIR    start a project: one tool, prompt, eval and test
  callgate new DIR              start from a copy of the bundled agents

NAME is agents/NAME.py of the current project, else the bundled agent of that
name, or the path of a script.

  callgate shop ask "How much is the keyboard?"
  callgate safari chat
  callgate NAME --help          list an agent's commands
  callgate --version

Agents: {agents}"""


def main() -> None:
    name, *arguments = sys.argv[1:] or ["--help"]
    try:
        if name in ("--help", "-h"):
            say(_HELP.format(agents=", ".join(_scripts())))
        elif name == "--version":
            from importlib.metadata import version

            say(f"callgate {version('callgate')}")
        elif name == "new":
            _new(arguments)
        else:
            _run(name, arguments)
    except CallgateError as error:
        complain(str(error))
        sys.exit(1)
    except KeyboardInterrupt:
        say("Interrupted.", err=True)
        sys.exit(130)


def _scripts() -> dict[str, Path]:
    """Agent scripts by name. The current project's hide the bundled ones."""
    return {
        path.stem: path
        for root in (bundled_root(), Path.cwd())
        for path in sorted(root.glob("agents/[!_]*.py"))
    }


def _new(arguments: list[str]) -> None:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(new)
    app(arguments, prog_name="callgate new")


def _run(name: str, arguments: list[str]) -> None:
    scripts = _scripts()
    path = scripts.get(name, Path(name)).resolve()
    if not path.is_file():
        raise UsageError(
            f"There is no agent {name!r}. Use `callgate NAME COMMAND`, where NAME is a script's"
            f" path or one of: {', '.join(scripts)}."
        )
    root = path.parents[1] if path.parent.name == "agents" else path.parent
    sys.path.insert(0, str(root))
    sys.argv = [str(path), *arguments]
    INVOKED_AS.set(f"callgate {name}")
    load_settings()  # before the script, which may read settings as it builds its tools
    defined = runpy.run_path(str(path), run_name="__main__")

    # A script that calls its own command line has exited by now. One that only defines an agent
    # gets the usual one.
    from callgate import Agent

    if isinstance(defined.get("app"), typer.Typer):
        defined["app"]()
    elif isinstance(defined.get("agent"), Agent):
        app_for(Script(defined["agent"], Project.of(path)))()
