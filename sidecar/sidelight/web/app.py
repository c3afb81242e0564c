"""The JSON API."""

import hmac
from typing import Any

from fastapi import Depends, FastAPI, HTTPException, Request

from sidelight_core.settings import Settings
from sidelight_core.settings.kinds import is_loopback
from sidelight_core.store.calls import CallStore
from sidelight_core.store.database import Database


def create_web_app(settings: Settings, database: Database) -> FastAPI:
    def guard(request: Request) -> None:
        if settings.admin_token:
            expected = f"Bearer {settings.admin_token.get_secret_value()}".encode()
            if not hmac.compare_digest(request.headers.get("authorization", "").encode(), expected):
                raise HTTPException(401, "Send ADMIN_TOKEN as a bearer token.")
        elif not (is_loopback(settings.admin_host) and is_loopback(request.url.hostname or "")):
            raise HTTPException(403, "Beyond loopback, set ADMIN_TOKEN.")

    app = FastAPI(dependencies=[Depends(guard)], openapi_url=None)

    @app.get("/api/calls/{call_id}")
    async def call(call_id: str) -> dict[str, Any]:
        if not (stored := await database.run(CallStore(database).get, call_id)):
            raise HTTPException(404, "No such call, or its local audits are not done yet.")
        return {
            **stored.report.model_dump(mode="json"),
            "call": stored.call.model_dump(mode="json"),
        }

    return app
