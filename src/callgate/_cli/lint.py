"""`lint`: what is wrong with the tools as the model is offered them."""

from dataclasses import asdict
from typing import Annotated

import typer

from callgate import UsageError
from callgate._cli.common import JsonOption, Script, print_json, print_table, say

IgnoreOption = Annotated[
    list[str] | None,
    typer.Option("--ignore", metavar="RULE[:TOOL]", help="Skip a rule, or skip it for one tool."),
]


def register(app: typer.Typer, script: Script) -> None:
    @app.command()
    def lint(ignore: IgnoreOption = None, as_json: JsonOption = False) -> None:
        """Check the tools' names, descriptions and approvals. Exit 1 if anything is found."""
        from callgate._sources.lint.rules import ADVICE, findings
        from callgate._sources.lint.words import estimate_tokens

        ignored = set(ignore or ())
        if unknown := {entry.partition(":")[0] for entry in ignored} - ADVICE.keys():
            raise UsageError(f"There is no rule {min(unknown)!r}. Use one of: {', '.join(ADVICE)}.")
        tools = script.original.tools
        tokens = {tool.name: estimate_tokens(tool) for tool in tools}
        found = [f for f in findings(tools) if not ignored & {f.rule, f"{f.rule}:{f.tool}"}]
        if as_json:
            print_json({"tokens": tokens, "findings": [asdict(finding) for finding in found]})
            raise typer.Exit(1 if found else 0)

        print_table(
            ["Tool", "Tokens (estimated)"], [*tokens.items(), ("all", sum(tokens.values()))]
        )
        for rule, advice in ADVICE.items():
            if group := [finding for finding in found if finding.rule == rule]:
                say(f"\n{rule}: {advice}", style="bold")
                if bare := [
                    finding.tool for finding in group if finding.tool and not finding.detail
                ]:
                    say(f"  {', '.join(bare)}")
                for finding in group:
                    if finding.detail:
                        say("  " + ": ".join(filter(None, (finding.tool, finding.detail))))
        if found:
            raise typer.Exit(1)
        say("\nNothing to fix.")
