"""The HTTP application."""

from importlib.metadata import version

from fastapi import FastAPI

from ..worker.worker import Worker
from . import sign_in
from .access import Gate
from .errors import handle_errors
from .probes import probes
from .protection import Protection, host_and_prefix
from .rendering import static

_LARGEST_BODY = 1_000_000


def create_app(worker: Worker) -> FastAPI:
    settings = worker.services.settings
    host, prefix = host_and_prefix(settings.public_url)
    app = FastAPI(
        title="Pigeonhole",
        version=version("alfresco-pigeonhole"),
        openapi_url=None,
        root_path=prefix,
        max_body_size=_LARGEST_BODY,
        # Traces would carry names that people search for to wherever the environment points.
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
    )
    app.state.gate, app.state.prefix = Gate(worker), prefix
    app.add_middleware(Protection, public_host=host)
    handle_errors(app)
    for router in (probes(worker), static, sign_in.router):
        app.include_router(router)
    return app
