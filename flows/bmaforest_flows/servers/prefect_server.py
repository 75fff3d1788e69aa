"""Prefect's server on loopback. With a port, all of it; without, enough for one command's run.

Prefect's own temporary server would do for the second, but it stops before it has stored the
tasks, and two of them race to make the database.
"""

import gc
import os
import socket
import sys

from bmaforest_flows.running.prefect_internals import server_app
from bmaforest_flows.servers.processes import HOST, Parent


def serve(parent: Parent, port: int) -> None:
    # Starting makes millions of objects and frees few; looking for garbage only slows it.
    gc.disable()
    listener = socket.create_server((HOST, port))
    address = f"http://{HOST}:{listener.getsockname()[1]}"
    # Prefect's default lets any web page that the user visits start programs through the API.
    os.environ.setdefault(
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS", f"{address},{address.replace(HOST, 'localhost')}"
    )
    os.environ["PREFECT_API_URL"] = f"{address}/api"
    os.environ["PREFECT_SERVER_UI_API_URL"] = f"{address}/api"

    import uvicorn
    from filelock import FileLock

    from bmaforest_flows.running.private_folder import private_folder
    from bmaforest_flows.servers.browser_requests import RetryWhileBusy, RunAsTheFormShows

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            with FileLock(private_folder() / "migration.lock"):
                await super().startup(sockets)
            gc.freeze()
            gc.enable()
            if self.started:
                parent.announce(f"{address}/api")

    app = RetryWhileBusy(RunAsTheFormShows(server_app(history_only=not port)))
    config = uvicorn.Config(app, log_level="warning", lifespan="on", timeout_graceful_shutdown=3)
    Server(config).run([listener])


if __name__ == "__main__":
    serve(Parent(), int(sys.argv[1]) if sys.argv[1:] else 0)
