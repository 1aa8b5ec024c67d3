"""`staff`: the accounts that open the console."""

from typing import Annotated

import typer

from callgate import UsageError
from callgate._cli.common import Script, print_table, program, say

_DEFAULT_URL = "http://127.0.0.1:8000"


def register(app: typer.Typer, script: Script) -> None:
    staff = typer.Typer(
        help="Add, remove and list those who work in the console.", no_args_is_help=True
    )
    app.add_typer(staff, name="staff")

    @staff.command()
    def add(
        email: str,
        owner: Annotated[
            bool | None,
            typer.Option(
                "--owner/--no-owner", help="May forget customers, change settings and manage staff."
            ),
        ] = None,
    ) -> None:
        """Mail or print a link that signs them in once. Repeat it for a new link."""
        from callgate._seams import record_of
        from callgate._service import accounts, settings
        from callgate._service.site import Site, in_language
        from callgate._service.tokens import Tokens
        from callgate._util.mail import Mailer

        if not accounts.is_address(email := accounts.folded(email)):
            raise UsageError(f"{email!r} is not an e-mail address.")
        tokens, mailer, record = (
            Tokens(script.project),
            Mailer.from_env(),
            record_of(script.agent()),
        )
        members, url = (
            record.members,
            settings.public_url() or record.settings.get(accounts.OWNERS_URL),
        )
        if owner is None:
            owner = getattr(members.all().get(email), "role", None) == "owner"
        members.add(email, "owner" if owner else "staff")
        say(f"{email} is {'an owner' if owner else 'on the staff'}.", err=True)
        if not any(each.role == "owner" for each in members.all().values()):
            say(f"There is no owner yet: {program()} staff add EMAIL --owner", err=True)
        link = accounts.link(tokens, url or _DEFAULT_URL, email)
        if mailer and url:  # a guessed address would be a dead link in their mailbox
            site = settings.branded(script.site or Site())
            language = site.language or "en"
            try:
                mailer.send(
                    email, *accounts.invitation(in_language(site.name, language), language, link)
                )
                say("They were mailed a link that signs in once.", err=True)
                return
            except OSError as error:
                say(f"The mail was not sent: {error}", err=True)
        if not url:
            say("Set CALLGATE_URL if the service has another address than this link.", err=True)
        print(link)

    @staff.command()
    def remove(email: Annotated[str, typer.Argument(help="Or the name in a staff token.")]) -> None:
        """Stop their staff tokens at once. The customers that they had go back to the queue."""
        from callgate._seams import record_of
        from callgate._service.accounts import folded

        members, name = record_of(script.agent()).members, folded(email)
        if name not in members.all():
            say(f"{name} had no account. Check the spelling with `staff list`.", err=True)
        members.remove(name)
        say(f"No staff token for {name} works now.", err=True)

    @staff.command("list")
    def list_members() -> None:
        """List the accounts."""
        from callgate._seams import record_of

        found = record_of(script.agent()).members.all().values()
        print_table(["name", "role"], [(each.name, each.role or "removed") for each in found])
