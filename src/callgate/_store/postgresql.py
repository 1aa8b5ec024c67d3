"""Giving up on a PostgreSQL server that has stopped answering.

No setting of the server's or of TCP's covers a frozen server or proxy, and the drivers have no
deadline. So a thread shuts the socket, and the driver then reports a lost connection.
"""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from callgate._util.forks import after_fork

_TICK_SECONDS = 0.5


class _Watchdog:
    def __init__(self) -> None:
        self._reset()
        after_fork(self._reset)

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._deadlines: dict[socket.socket, float] = {}
        self._running = False

    @contextmanager
    def deadline(self, descriptor: int, seconds: float) -> Iterator[None]:
        """Raises `TimeoutError` in place of the driver's error, if it had to shut the socket."""
        due = time.monotonic() + seconds
        # A copy, as the driver may close its own, and another socket then get that number.
        with socket.socket(fileno=socket.dup(descriptor)) as copy:
            with self._lock:
                self._deadlines[copy] = due
                if not self._running:
                    threading.Thread(target=self._watch, name="callgate-db", daemon=True).start()
                    self._running = True
            try:
                yield
            except Exception:
                if time.monotonic() >= due:
                    raise TimeoutError("the server did not answer in time") from None
                raise
            finally:
                with self._lock:
                    self._deadlines.pop(copy, None)

    def _watch(self) -> None:
        while self._running:
            time.sleep(_TICK_SECONDS)
            with self._lock:
                for late in [s for s, due in self._deadlines.items() if due <= time.monotonic()]:
                    with suppress(OSError):
                        late.shutdown(socket.SHUT_RDWR)
                if not self._deadlines:
                    self._running = False
                    return


deadline = _Watchdog().deadline
