"""A PostgreSQL connection that gives up on a server that has stopped answering."""

from typing import Any

import psycopg
from psycopg.errors import _WaitTimeout


class TimedConnection(psycopg.Connection[Any]):
    """No setting of the server's or of TCP's covers a frozen server or proxy, so this one waits."""

    seconds: float = 5

    def ping(self) -> bool:
        """Show that the server answers by sending the `BEGIN` that is due anyway."""
        with self.lock:
            self.wait(self._start_query())
        return True

    def wait(self, gen: Any, *arguments: Any, **options: Any) -> Any:
        try:
            return super().wait(gen, *arguments, **{"timeout": self.seconds} | options)
        except _WaitTimeout:
            self.close()
            raise psycopg.OperationalError("the server did not answer in time") from None
