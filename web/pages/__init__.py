"""The console's pages."""

from fastapi import APIRouter

from . import documents, models, overview, reference, review, start

router = APIRouter(include_in_schema=False)
for _page in (review, documents, models, overview, start, reference):
    router.include_router(_page.router)
