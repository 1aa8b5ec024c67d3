"""`doctor`: trying each thing that a live shop's assistant depends on."""

import os
from collections.abc import Callable, Iterator
from typing import Annotated, Literal, NamedTuple

import sqlalchemy as sa
import typer

import callgate
from callgate import Agent, CallgateError, Site
from shop import changes, settings, sync
from shop.database import reading
from shop.schema import products, sections, state
from shop.text import one_line, shorten

_ON_SHOW = ~products.c.hidden & products.c.parent_key.is_(None)
_READS = ("get_price", "check_stock", "search_products")


class Finding(NamedTuple):
    verdict: Literal["ok", "note", "FAIL"]
    text: str


Findings = Iterator[Finding]


def command(agent: Agent, site: Site) -> Callable[..., None]:
    def doctor(
        model: Annotated[str | None, typer.Option(help="As you give it to `serve`.")] = None,
    ) -> None:
        """Check the keys, the shop, the model, mail and the origins, and say what to mend.

        It asks the model one question, and sends one e-mail.
        """
        checks: dict[str, Callable[[], Findings]] = {
            "Settings": lambda: _settings(agent, site),
            "Shop": _shop,
            "Pages": _pages,
            "Model": lambda: _model(agent, model),
            "Mail": _mail,
            "Origins": _origins,
        }
        failed = False
        for name, check in checks.items():
            for verdict, text in _or_failure(check):
                typer.echo(f"{verdict:4}  {name:8}  {one_line(text)}")
                failed |= verdict == "FAIL"
        raise typer.Exit(int(failed))

    return doctor


def _or_failure(check: Callable[[], Findings]) -> Findings:
    try:
        yield from check()
    except CallgateError as error:
        yield Finding("FAIL", str(error))


def _settings(agent: Agent, site: Site) -> Findings:
    has_secret = bool(os.environ.get("CALLGATE_SECRET"))
    # These read every setting of the service. With `authenticate`, it makes no secret of its own.
    callgate.asgi(agent, None if has_secret else lambda _: None, site=site)
    mailer = callgate.Mailer.from_env()
    if agent.store:
        agent.store.runs(limit=1)
    yield Finding("ok", "They are valid, and the run store opens.")
    if not has_secret:
        yield Finding(
            "FAIL" if sync.is_connected() else "note",  # the plugin signs with it
            "Your site needs CALLGATE_SECRET to sign its customers in."
            " `openssl rand -hex 32` makes one.",
        )
    if mailer and not os.environ.get("CALLGATE_URL"):
        yield Finding("note", "Set CALLGATE_URL to the service's address, for links in mail.")
    if mailer and not (site.language or os.environ.get("CALLGATE_SITE_LANGUAGE")):
        yield Finding("note", "Staff get mail in English, unless CALLGATE_SITE_LANGUAGE is pl.")


def _shop() -> Findings:
    with reading() as db:
        demo, synced = db.scalar(sa.select(state.c.demo)), settings.get(db, "synced")
        count = db.scalar(sa.select(sa.func.count()).where(_ON_SHOW))
        reporting = changes.load(db).is_reporting()
    if not sync.is_connected():
        if demo or not count:
            has = "the demo's products" if demo else "no products"
            yield Finding("FAIL", f"It has {has}. Run `connect woocommerce URL` or `import FILE`.")
        else:
            yield Finding("ok", f"Imported products: {count:,}.")
        return
    shop = sync.connected()
    with sync.for_the_owner():
        facts = shop.inspect()
    yield Finding("ok", f"{shop.url} accepts the keys.")
    if not synced:
        yield Finding("FAIL", "Its products are not loaded yet. Run `sync`.")
    if not facts.get("storefront", True):
        yield Finding(
            "note", "Open /wp-json/wc/store to visitors, or prices are quoted as entered."
        )
    if not reporting:
        yield Finding("note", "The plugin has not reported lately, so each sync reads everything.")


def _pages() -> Findings:
    with reading() as db:
        count = db.scalar(sa.select(sa.func.count(sections.c.source.distinct())))
    if count:
        yield Finding("ok", f"Sources of answers on delivery, returns and contact: {count}.")
    else:
        yield Finding("note", "There are none of yours. Use `pages` or `import-policies`.")


def _model(agent: Agent, model: str | None) -> Findings:
    """The run is not stored, and has no tool that writes."""
    with reading() as db:
        name = db.scalar(sa.select(products.c.name).where(_ON_SHOW).limit(1)) or "kubek"
    tools = [tool for tool in agent.tools if tool.name in _READS]
    trial = agent.replace(tools=tools, store=None, on_stop=None, on_forget=None)
    run = (trial.replace(model=model) if model else trial).run(f"Ile kosztuje {name}?")
    if not run.calls:
        yield Finding("FAIL", "It answered without calling a tool. Choose one that calls tools.")
    elif not any(call.outcome == "ok" for call in run.calls):
        said = shorten(run.calls[-1].result or "", 200)
        yield Finding("FAIL", f"It called {run.calls[-1].name}, which failed: {said}")
    elif run.status != "done":
        yield Finding("FAIL", f"It called a tool, but gave no answer ({run.reason}).")
    else:
        yield Finding("ok", f"It called {run.calls[0].name}: {shorten(str(run.output), 120)}")


def _mail() -> Findings:
    owner = os.environ.get("SHOP_NOTIFY_EMAIL", "").strip()
    if mailer := callgate.Mailer.from_env(sender=owner.partition(",")[0]):
        to = owner or mailer.sender
        try:
            mailer.send(to, "callgate: a test", "`callgate shop doctor` sent this. Mail works.")
        except (OSError, ValueError) as error:
            yield Finding("FAIL", f"Check CALLGATE_SMTP_URL. The server took no message: {error}")
        else:
            yield Finding("ok", f"The server took a test message to {to}.")
    elif owner:
        yield Finding("FAIL", "SHOP_NOTIFY_EMAIL needs CALLGATE_SMTP_URL.")
    else:
        yield Finding("note", "Without CALLGATE_SMTP_URL, nobody can sign in by an e-mailed code.")
    if not owner and not os.environ.get("SHOP_WEBHOOK_URL"):
        yield Finding("note", "Set SHOP_NOTIFY_EMAIL to hear of tickets outside the console.")


def _origins() -> Findings:
    listed = set(map(_origin, os.environ.get("CALLGATE_ORIGINS", "").replace(",", " ").split()))
    shop = _origin(sync.connected().url) if sync.is_connected() else None
    if "" in listed or not listed:
        example = shop or "https://shop.example"
        yield Finding("FAIL", f"List the sites that show the chat in CALLGATE_ORIGINS: {example}")
    elif shop and shop not in listed:
        yield Finding("FAIL", f"Add {shop} to CALLGATE_ORIGINS, or its pages cannot show the chat.")
    else:
        yield Finding("ok", f"These can show the chat: {', '.join(sorted(listed))}")


def _origin(address: str) -> str:
    """Empty for what is no site's address."""
    from yarl import URL

    try:
        url = URL(address)
        usable = url.scheme in ("http", "https") and url.host and "*" not in address
        return f"{url.scheme}://{url.host_port_subcomponent}" if usable else ""
    except ValueError:
        return ""
