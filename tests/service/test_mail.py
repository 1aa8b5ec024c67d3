import socket

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Sink
from aiosmtpd.smtp import AuthResult

from callgate import Mailer


@pytest.mark.filterwarnings("ignore:Requiring AUTH")
@pytest.mark.parametrize("not_offered", ["LOGIN", "PLAIN"])
def test_a_password_with_polish_letters_logs_in(monkeypatch, not_offered):
    def check(server, session, envelope, mechanism, given):
        return AuthResult(success=given == (b"ola@x.pl", "hasło".encode()), handled=False)

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    rules = {"auth_required": True, "auth_require_tls": False, "authenticator": check}
    rules |= {"auth_exclude_mechanism": [not_offered], "server_hostname": "localhost"}
    server = Controller(Sink(), "127.0.0.1", port, ready_timeout=60, **rules)

    def send(password):
        monkeypatch.setenv("CALLGATE_SMTP_URL", f"smtp://ola%40x.pl:{password}@127.0.0.1:{port}")
        Mailer.from_env(sender="shop@x.pl").send("ann@x.pl", "Hello", "Hello")

    server.start()
    try:
        send("hasło")
        send("has%C5%82o")
        with pytest.raises(OSError, match="535"):
            send("masło")
    finally:
        server.stop()
