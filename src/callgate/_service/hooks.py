"""`POST /hooks/NAME`: a signed notice from the owner's own site."""

from pydantic import BaseModel
from starlette.requests import Request

from callgate._service.bodies import read
from callgate._service.refusals import RefusedError
from callgate._service.service import Service
from callgate._util.background import call_hook


class _Notice(BaseModel):
    token: str


async def receive(service: Service, request: Request) -> dict[str, str]:
    name = request.path_params["name"]
    if not service.tokens or name not in service.site.hooks:
        raise RefusedError(404, "not_found")
    notice = await read(request, _Notice)
    if (claims := service.tokens.notice(notice.token, f"hooks/{name}")) is None:
        raise RefusedError(401, "unauthorized")
    await call_hook(service.site.hooks[name], claims)
    return {"status": "ok"}
