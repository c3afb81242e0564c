"""The list of calls."""

from itertools import islice

from fastapi import APIRouter, Request, Response

from sidelight.web.site import CurrentSite
from sidelight_core.store.calls import CallStore

router = APIRouter()


@router.get("/calls")
async def calls(request: Request, site: CurrentSite) -> Response:
    newest = await site.database.run(list, islice(CallStore(site.database).scan(), 50))
    return site.page(request, "calls.html", newest=newest)
