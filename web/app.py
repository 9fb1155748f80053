"""The HTTP application."""

from fastapi import FastAPI

from ..worker.worker import Worker
from .probes import probes


def create_app(worker: Worker) -> FastAPI:
    app = FastAPI(docs_url=None, redoc_url=None)
    app.include_router(probes(worker))
    return app
