"""Models: the versions, one version's report, training and automatic filing."""

from fastapi import APIRouter, Request, Response

from ..access import Administrator, Auditor
from ..api.models import get_model, list_automation, list_models, list_suspects, list_trainings
from ..rendering import render

router = APIRouter()


@router.get("/models")
async def models(request: Request, visitor: Auditor, version: str = "") -> Response:
    versions = await list_models(visitor)
    version = version or next((item.version for item in versions if item.serving), "")
    rules = await list_automation(visitor) if visitor.is_administrator else []
    return render(
        request,
        "models.html",
        versions=versions,
        report=await get_model(visitor, version) if version else None,
        rules={rule.label: rule for rule in rules},
        runs=await list_trainings(visitor) if visitor.is_administrator else [],
    )


@router.get("/models/training")
async def training(request: Request, visitor: Administrator) -> Response:
    return render(request, "training.html", runs=await list_trainings(visitor))


@router.get("/models/{version}/suspects")
async def suspects(request: Request, visitor: Auditor, version: str) -> Response:
    return render(request, "suspects.html", suspects=await list_suspects(visitor, version))
