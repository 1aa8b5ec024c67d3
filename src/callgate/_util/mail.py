"""Sending an e-mail over SMTP."""

import os
import smtplib
from base64 import b64encode
from dataclasses import dataclass, field
from email.message import EmailMessage
from email.utils import formatdate, make_msgid, parseaddr
from typing import Self

from yarl import URL

from callgate._errors import UsageError
from callgate._util.hosts import is_loopback
from callgate._util.proxies import certificates

_ACCEPTED, _GO_ON = 235, 334  # the replies to AUTH, in RFC 4954


@dataclass(frozen=True)
class Mailer:
    """Sends plain text through the server that `CALLGATE_SMTP_URL` names."""

    _server: URL = field(repr=False)
    sender: str

    @classmethod
    def from_env(cls, *, sender: str = "") -> Self | None:
        """`None` if no server is set. `sender` is used where `CALLGATE_MAIL_FROM` is not."""
        if not (address := os.environ.get("CALLGATE_SMTP_URL", "").strip()):
            return None
        try:
            server = URL(address)
        except ValueError:
            server = URL()
        if server.scheme not in ("smtp", "smtps") or not server.host:
            raise UsageError(
                "CALLGATE_SMTP_URL is written like smtp://user:password@host:587, or smtps:// for "
                "port 465. Write an @ in the user or the password as %40."
            )
        if "@" not in (sender := os.environ.get("CALLGATE_MAIL_FROM", "").strip() or sender):
            raise UsageError(
                "With CALLGATE_SMTP_URL, set CALLGATE_MAIL_FROM to the sender's address."
            )
        return cls(server, sender)

    def send(
        self, to: str, subject: str, text: str, *, key: str | None = None, timeout: float = 15
    ) -> None:
        """Send, and wait for the server to accept it. Raises `OSError` if it does not.

        Args:
            to: Addresses, separated by commas.
            key: Gives each attempt at one message the same Message-ID.
            timeout: Seconds to wait for each of the server's replies.
        """
        domain = parseaddr(self.sender)[1].rpartition("@")[2]
        message = EmailMessage()
        message["From"], message["To"], message["Subject"] = self.sender, to, subject
        message["Date"] = formatdate()
        message["Message-ID"] = f"<{key}@{domain}>" if key else make_msgid(domain=domain)
        message.set_content(text, cte="quoted-printable")
        url, host = self._server, self._server.raw_host or ""
        if url.scheme == "smtps":
            smtp: smtplib.SMTP = smtplib.SMTP_SSL(
                host, url.port or 465, timeout=timeout, context=certificates()
            )
        else:
            smtp = smtplib.SMTP(host, url.port or 587, timeout=timeout)
        with smtp:
            if url.scheme == "smtp" and not is_loopback(host):
                smtp.starttls(context=certificates())
            if url.user:
                _log_in(smtp, url.user, url.password or "")
            smtp.send_message(message)


def _log_in(smtp: smtplib.SMTP, user: str, password: str) -> None:
    if (user + password).isascii():
        smtp.login(user, password)
        return
    # smtplib can send only ASCII, where RFC 4616 asks for UTF-8.
    smtp.ehlo_or_helo_if_needed()
    plain = "PLAIN" in smtp.esmtp_features.get("auth", "").upper().split()
    code, reply = smtp.docmd("AUTH", "PLAIN" if plain else "LOGIN")
    for answer in [f"\0{user}\0{password}"] if plain else [user, password]:
        if code == _GO_ON:
            code, reply = smtp.docmd(b64encode(answer.encode()).decode())
    if code != _ACCEPTED:
        raise smtplib.SMTPAuthenticationError(code, reply)
