"""`GET /openapi.json`: the routes for programs, described from the models that they use."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema
from starlette.requests import Request

from callgate._service.runs import Decisions, NewRun, RunState
from callgate._service.service import Service


class Refusal(BaseModel):
    code: str
    message: str


async def describe(service: Service, request: Request) -> dict[str, Any]:
    models = [(model, "validation") for model in (NewRun, Decisions, RunState, Refusal)]
    _, found = models_json_schema(models, ref_template="#/components/schemas/{model}")  # type: ignore[arg-type]
    run_id = {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}
    key = {"name": "Idempotency-Key", "in": "header", "schema": {"type": "string"}}
    bearer = {"token": {"type": "http", "scheme": "bearer", "bearerFormat": "JWT"}}
    return {
        "openapi": "3.1.0",
        "info": {"title": service.agent.name, "version": "1"},
        "servers": [{"url": request.scope.get("root_path") or "/"}],
        "security": [{"token": []}] if service.tokens else [],
        "paths": {
            "/runs": {"post": _operation("start_run", "Ask a question.", key, NewRun)},
            "/runs/{id}": {"get": _operation("get_run", "Read how a run stands.", run_id)},
            "/runs/{id}/decisions": {
                "post": _operation("decide", "Approve or decline pending calls.", run_id, Decisions)
            },
        },
        "components": {"schemas": found["$defs"], "securitySchemes": bearer},
    }


def _operation(
    name: str, summary: str, parameter: dict[str, Any], body: type[BaseModel] | None = None
) -> dict[str, Any]:
    def content(model: type[BaseModel]) -> dict[str, Any]:
        schema = {"$ref": f"#/components/schemas/{model.__name__}"}
        return {"content": {"application/json": {"schema": schema}}}

    return {
        "operationId": name,
        "summary": summary,
        "parameters": [parameter],
        **({"requestBody": {"required": True, **content(body)}} if body else {}),
        "responses": {
            "200": {"description": "The run.", **content(RunState)},
            "default": {"description": "A refusal.", **content(Refusal)},
        },
    }
