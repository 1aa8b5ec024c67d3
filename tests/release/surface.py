"""Describes what programs can rely on. `python -m tests.release.surface` prints it as JSON."""

import inspect
import json
from importlib import import_module
from typing import get_args

import typer

MODULES = ["callgate", "callgate.testing", "tools.shop", "tools.safari", "prompts.scratchpad"]
MODULES += ["agents.shop", "agents.safari", "prompts.shop", "prompts.safari"]


def parameters(function):
    found = inspect.signature(function).parameters.values()
    return [[p.name, p.kind.name, p.default is p.empty] for p in found]


def names(module):
    if hasattr(module, "__all__"):
        return module.__all__
    return [
        name
        for name, value in vars(module).items()
        if name[0] != "_"
        and (name.isupper() or name in ("agent", "app") or defined_in(module, value))
    ]


def defined_in(module, value):
    return inspect.isfunction(value) and value.__module__ == module.__name__


def described(value):
    if inspect.isfunction(value):
        return {"parameters": parameters(value)}
    if inspect.isclass(value):
        ours = [kind for kind in value.__mro__ if kind.__module__.startswith("callgate")]
        members = {n for kind in ours for n in [*vars(kind), *inspect.get_annotations(kind)]}
        methods = {n: getattr(value, n, None) for n in sorted(members)}
        return {
            "bases": [kind.__name__ for kind in value.__mro__],
            "members": [name for name in methods if name[0] != "_"],
            "methods": {
                name: parameters(method)
                for name, method in methods.items()
                if inspect.isfunction(method) and (name[0] != "_" or name == "__init__")
            },
        }
    if hasattr(value, "tool_call_schema"):
        schema = value.tool_call_schema.model_json_schema()
        return {"arguments": list(schema["properties"]), "required": schema.get("required", [])}
    return {"members": [getattr(each, "__name__", str(each)) for each in get_args(value)]}


def commands(app):
    return {
        name: {
            "flags": sorted(o for p in command.params for o in p.opts if o[0] == "-"),
            "positional": [p.name for p in command.params if p.opts[0][0] != "-"],
            "required": [p.name for p in command.params if p.required],
        }
        for name, command in typer.main.get_command(app).commands.items()
    }


def surface():
    modules = [import_module(name) for name in MODULES]
    found = {f"{m.__name__}.{n}": described(getattr(m, n)) for m in modules for n in names(m)}
    shop = commands(import_module("agents.shop").app)
    return found | {f"callgate shop {name}": command for name, command in shop.items()}


if __name__ == "__main__":
    lines = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in surface().items())
    print("{\n" + ",\n".join(lines) + "\n}")
