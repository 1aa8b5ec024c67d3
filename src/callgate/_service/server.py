"""Running the service under uvicorn, in one process or several."""

import logging
import multiprocessing
import os
import signal
import socket
import time
from asyncio import CancelledError
from contextlib import suppress
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from typing import TYPE_CHECKING

import uvicorn
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import Receive, Scope, Send
from yarl import URL

from callgate import UsageError
from callgate._seams import check_model
from callgate._service.answering import HAND_OVER_SECONDS
from callgate._service.app import application, service_for
from callgate._service.settings import origins
from callgate._service.site import Site
from callgate._util.hosts import is_loopback
from callgate._util.logs import logger
from callgate._util.projects import Project

if TYPE_CHECKING:
    from callgate import Agent

FINISH_SECONDS = 5
"""How long runs get to finish in a stopping worker, before it hands them over."""

# Longer than a proxy keeps an idle connection (Caddy: 2 minutes), or it would reuse a closed one.
_KEEP_ALIVE_SECONDS = 150


class Server:
    """Listens from the moment that it is built."""

    def __init__(
        self, agent: "Agent", site: Site | None, project: Project, host: str, port: int
    ) -> None:
        self.service = service_for(agent, None, site, project)
        self._app = application(self.service)
        check_model(agent)  # a misnamed model is refused now, and not to each visitor
        if site and site.check:
            site.check()
        named = [*origins(), self.service.url]
        self._hosts = {URL(each).raw_host for each in named} if is_loopback(host) else None
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            self._socket = socket.create_server((host, port), family=family, backlog=2048)
        except OSError as error:
            raise UsageError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None
        # asyncio sets this only on sockets that name TCP, and without it each event may wait 40 ms.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = str(URL.build(scheme="http", host=host, port=self._socket.getsockname()[1]))
        self.service.listens_at = self.url

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and not self._is_own(Headers(scope=scope).get("host", "")):
            text = "To serve under this name, set CALLGATE_URL to the service's own address."
            await PlainTextResponse(text, 421)(scope, receive, send)
            return
        with suppress(CancelledError):  # how uvicorn ends the streams that are open as it stops
            await self._app(scope, receive, send)

    def _is_own(self, header: str) -> bool:
        """Any site can point a name of its own at 127.0.0.1, and so pass for this one."""
        try:
            host = URL(f"//{header}").raw_host or ""
        except ValueError:
            return False
        return self._hosts is None or not host or is_loopback(host) or host in self._hosts

    def run(self, workers: int) -> None:
        _allow_many_connections()
        if workers == 1:
            self._work()
        elif hasattr(os, "fork"):
            self._supervise(workers)
        else:
            raise UsageError("--workers needs fork. On Windows, start one `serve` for each port.")

    def _work(self, supervisor: int | None = None) -> None:
        async def end_if_orphaned() -> None:
            if supervisor and os.getppid() != supervisor:
                server.should_exit = True

        config = uvicorn.Config(
            self,
            log_level=logging.WARNING,
            access_log=False,
            server_header=False,
            ws="none",
            lifespan="on",
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=FINISH_SECONDS,
            callback_notify=end_if_orphaned,
            timeout_notify=1,
        )
        server = uvicorn.Server(config)
        # Having stopped, uvicorn raises the signal again. This lets the program end in order.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            server.run([self._socket])

    def _supervise(self, count: int) -> None:
        """Uvicorn's own supervisor needs an import path, which an agent built in a script lacks."""

        def fork() -> BaseProcess:
            worker = multiprocessing.get_context("fork").Process(
                target=self._work, args=[os.getpid()]
            )
            worker.start()
            return worker

        signal.signal(signal.SIGTERM, signal.default_int_handler)
        workers: list[BaseProcess] = []
        with suppress(KeyboardInterrupt):
            while True:
                while len(workers) < count:
                    workers.append(fork())
                wait([worker.sentinel for worker in workers], timeout=1)
                if len(workers := [worker for worker in workers if worker.is_alive()]) < count:
                    logger.warning("A worker ended, and is being replaced.")
                    time.sleep(1)
        self._socket.close()
        for worker in workers:
            worker.terminate()
        deadline = time.monotonic() + FINISH_SECONDS + HAND_OVER_SECONDS + 5
        for worker in workers:
            worker.join(max(0, deadline - time.monotonic()))
            worker.kill()


def _allow_many_connections() -> None:
    """Each stream takes two sockets, and a process often starts with room for 1,024."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        most = 65536 if hard == resource.RLIM_INFINITY else min(hard, 65536)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, most), hard))
