import os
import shutil
from contextlib import ExitStack

import pytest

from callgate import Store, asgi
from tests.service.clients import SECRET, serving
from tests.service.kiosk import Kiosk


def require(found, what):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"Run .ci/browser for {what}.")
    return found


@pytest.fixture(autouse=True)
def secret(own_settings, monkeypatch):
    monkeypatch.setenv("CALLGATE_SECRET", SECRET)


@pytest.fixture
def kiosk(tmp_path):
    return Kiosk(tmp_path)


@pytest.fixture
def store(request, tmp_path):
    """None, unless a test asks for others with `everywhere` or `stored`."""
    if (kind := getattr(request, "param", "memory")) == "memory":
        yield None
        return
    url = f"sqlite:///{tmp_path / 'store.db'}"
    with Store(url if kind == "sqlite" else request.getfixturevalue("postgres_url")) as opened:
        yield opened


everywhere = pytest.mark.parametrize("store", ["memory", "sqlite", "postgresql"], indirect=True)
stored = pytest.mark.parametrize("store", ["sqlite", "postgresql"], indirect=True)


@pytest.fixture
def serve(kiosk, store, monkeypatch):
    """Starts a worker and gives its address. Keywords in capitals are CALLGATE_ settings."""
    with ExitStack() as servers:

        def start(*, site=None, authenticate=None, wrap=lambda app: app, **options):
            for name in [name for name in options if name.isupper()]:
                monkeypatch.setenv(f"CALLGATE_{name}", str(options.pop(name)))
            agent = kiosk.agent(store=store, **options)
            app = asgi(agent, authenticate, site=site or kiosk.site())
            return servers.enter_context(serving(wrap(app)))

        yield start
        kiosk.release()


@pytest.fixture
def url(serve):
    return serve()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = require(shutil.which("chromium"), "Chromium")
    offline = [
        "--disable-background-networking",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=offline)


@pytest.fixture
def new_page(browser):
    """Opens a page in a browser profile of its own. A script error on it fails the test."""
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    errors = []
    with ExitStack() as profiles:

        def open_page(address, **options):
            page = profiles.enter_context(browser.new_context(**options)).new_page()
            page.on("pageerror", lambda error: errors.append(error))
            page.requested = []
            page.on("request", lambda request: page.requested.append(request.url))
            page.goto(address)
            return page

        yield open_page
    assert not errors


@pytest.fixture
def mailbox(monkeypatch):
    """The messages that reach a real SMTP server, which the service is set to use."""
    import socket
    from email import message_from_bytes, policy

    from aiosmtpd.controller import Controller

    class Mailbox(list):
        is_full = False

        async def handle_DATA(self, server, session, envelope):  # noqa: N802
            if self.is_full:
                return "452 Try later"
            self.append(message_from_bytes(envelope.content, policy=policy.default))
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = Controller(Mailbox(), "127.0.0.1", port, server_hostname="localhost", ready_timeout=60)
    server.start()
    monkeypatch.setenv("CALLGATE_SMTP_URL", f"smtp://127.0.0.1:{port}")
    monkeypatch.setenv("CALLGATE_MAIL_FROM", "Kiosk <kiosk@example.com>")
    yield server.handler
    server.stop()
