"""Sending an e-mail over SMTP."""

import os
import smtplib
from dataclasses import dataclass, field
from email.message import EmailMessage
from email.utils import formatdate, make_msgid, parseaddr

from yarl import URL

from callgate import UsageError
from callgate._service.settings import is_loopback
from callgate._util.proxies import certificates

_SECONDS = 15


@dataclass(frozen=True)
class Mailer:
    server: URL = field(repr=False)
    sender: str

    def send(self, to: str, subject: str, text: str) -> None:
        """Blocks. Raises `OSError`, which smtplib's own errors are."""
        message = EmailMessage()
        message["From"], message["To"], message["Subject"] = self.sender, to, subject
        message["Date"] = formatdate()
        message["Message-ID"] = make_msgid(domain=parseaddr(self.sender)[1].rpartition("@")[2])
        message.set_content(text, cte="quoted-printable")
        url, host = self.server, self.server.host or ""
        if url.scheme == "smtps":
            smtp: smtplib.SMTP = smtplib.SMTP_SSL(
                host, url.port or 465, timeout=_SECONDS, context=certificates()
            )
        else:
            smtp = smtplib.SMTP(host, url.port or 587, timeout=_SECONDS)
        with smtp:
            if url.scheme == "smtp" and not is_loopback(host):
                smtp.starttls(context=certificates())
            if url.user:
                smtp.login(url.user, url.password or "")
            smtp.send_message(message, to_addrs=[to])


def mailer() -> Mailer | None:
    """The one that the environment names, if any."""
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
    if "@" not in (sender := os.environ.get("CALLGATE_MAIL_FROM", "").strip()):
        raise UsageError("With CALLGATE_SMTP_URL, set CALLGATE_MAIL_FROM to the sender's address.")
    return Mailer(server, sender)
