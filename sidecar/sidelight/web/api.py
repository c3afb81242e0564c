"""The JSON API."""

from typing import Any

from fastapi import APIRouter

from sidelight.web.site import CurrentSite

router = APIRouter(prefix="/api")


@router.get("/calls/{call_id:path}")
async def get_call(call_id: str, site: CurrentSite) -> dict[str, Any]:
    call, report = await site.stored(call_id)
    return {**report.model_dump(mode="json"), "call": call.model_dump(mode="json")}
