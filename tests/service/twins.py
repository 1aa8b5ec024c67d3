"""Two workers of the kiosk, each on a port of its own. One that is killed is forked again.

`python -m tests.service.twins FOLDER STORE_URL` prints the two ports.
"""

import os
import socket
import sys
from pathlib import Path

import uvicorn

from callgate import Store, asgi
from tests.service.kiosk import Clerk, Kiosk


def main(folder, url):
    class Metered(Clerk):
        def _reply(self, messages):
            with Path(folder, "replies").open("a") as file:
                file.write(".")
            return super()._reply(messages)

    kiosk = Kiosk(folder)
    agent = kiosk.agent(store=Store(url), model=Metered(seconds=0.03), engine="loop")
    app = asgi(agent, site=kiosk.site())
    listeners, workers = [socket.create_server(("127.0.0.1", 0)) for _ in range(2)], {}
    agent.warm()

    def fork(number):
        if not (pid := os.fork()):
            uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listeners[number]])
            os._exit(0)
        workers[pid] = number
        Path(folder, "pid").write_text(str(pid))
        Path(folder, "pid").rename(Path(folder, f"worker{number}"))

    for number, listener in enumerate(listeners):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        fork(number)
    print(*(listener.getsockname()[1] for listener in listeners), flush=True)
    while True:
        fork(workers.pop(os.wait()[0]))


if __name__ == "__main__":
    main(*sys.argv[1:])
