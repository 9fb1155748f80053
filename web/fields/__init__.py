"""Fields in the console and the API: defining them, annotating, training, and their place in Review."""

from fastapi import APIRouter

from . import api, pages
from .pages import review_panel

router = APIRouter()
router.include_router(api.router)
router.include_router(pages.router)

__all__ = ["review_panel", "router"]
