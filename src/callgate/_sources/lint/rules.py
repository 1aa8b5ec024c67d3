"""The linter's rules. A description is a prompt: it is all that the model knows of a tool."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from langchain_core.tools import BaseTool

from callgate._seams import Policy, definition, policy_of
from callgate._sources.lint import words as vocabulary
from callgate._sources.lint.words import concrete_words, gist, name_gist, stem, words
from callgate._sources.names import ARGUMENT_NAME, TOOL_NAME

_TOOLS = 20
_HOUSE_STYLE = 8
_SAME_MEANING = 0.8

ADVICE = {
    "write-without-approval": "these seem to change something, and nobody is asked."
    " Set policy(approval=True), or approval=False if that is meant.",
    "look-alike": "the model cannot tell these apart. Say how they differ, or keep one.",
    "bad-name": "name a tool for what it does, as in get_weather.",
    "no-description": "say what the tool does and returns, and when to use it.",
    "vague-description": "say what the tool does and returns, and when to use it.",
    "no-when-not": "say when not to use the tool, or what to use instead.",
    "argument-description": "an argument has no description.",
    "argument-example": "a text argument has no example, so the model guesses its form.",
    "too-many-tools": "models choose worse among many. Offer fewer, or split the agent.",
}


@dataclass(frozen=True)
class Finding:
    rule: str
    tool: str | None
    detail: str = ""


def findings(tools: Sequence[BaseTool]) -> Iterator[Finding]:
    if len(tools) > _TOOLS:
        yield Finding("too-many-tools", None, f"{len(tools)} tools; aim for {_TOOLS} at most")
    alike = list(_look_alikes(tools))
    found = list(_each_tool(tools))
    boundless = [finding for finding in found if finding.rule == "no-when-not"]
    if len(boundless) >= _HOUSE_STYLE:
        # The author keeps such rules elsewhere. Naming every tool would bury the real faults.
        confusable = {finding.tool for finding in alike}
        found = [f for f in found if f.rule != "no-when-not" or f.tool in confusable]
        detail = f"{len(boundless)} of {len(tools)} tools; fine if the system prompt says it"
        found.append(Finding("no-when-not", None, detail))
    yield from alike + found


def _each_tool(tools: Sequence[BaseTool]) -> Iterator[Finding]:
    names = {tool.name for tool in tools}
    for tool in tools:
        parameters = definition(tool)["function"]["parameters"]
        yield from _name(tool, parameters["properties"])
        yield from _approval(tool)
        yield from _description(tool, names, takes_arguments=bool(parameters["properties"]))
        yield from _arguments(tool.name, parameters)


def _name(tool: BaseTool, arguments: Iterable[str]) -> Iterator[Finding]:
    if odd := [name for name in arguments if not ARGUMENT_NAME.fullmatch(name)]:
        yield Finding("bad-name", tool.name, f"some providers refuse the argument {odd[0]!r}")
    if not TOOL_NAME.fullmatch(tool.name):
        yield Finding("bad-name", tool.name, "providers take up to 64 of A-Z, a-z, 0-9, _ and -")
    elif all(len(word) < 3 for word in concrete_words(tool.name)):
        yield Finding("bad-name", tool.name, "says nothing about what it does")


def _approval(tool: BaseTool) -> Iterator[Finding]:
    rules = policy_of(tool)
    if rules.approval is not None:
        return
    if not rules.read_only:
        if _seems_to_write(tool):
            yield Finding("write-without-approval", tool.name)
    elif vocabulary.CERTAIN_WRITE_VERBS.intersection(words(tool.name)[:1]):
        yield Finding("write-without-approval", tool.name, "it is marked read_only")


def _seems_to_write(tool: BaseTool) -> bool:
    name = words(tool.name)
    opening = {stem(word) for word in words(tool.description)[:1]}
    if vocabulary.CERTAIN_WRITE_VERBS & opening:
        return True
    if "human" in name:  # handing over to a person is already asking one
        return False
    if vocabulary.READ_VERBS & {*name[:1], *opening}:
        return bool(vocabulary.CERTAIN_WRITE_VERBS.intersection(name))
    # An author who wrote a policy and left out read_only has said that the tool writes.
    return bool(vocabulary.WRITE_VERBS & {*name, *opening}) or policy_of(tool) != Policy()


def _description(tool: BaseTool, names: set[str], *, takes_arguments: bool) -> Iterator[Finding]:
    text = tool.description.strip()
    if not text:
        yield Finding("no-description", tool.name)
        return
    concrete = concrete_words(text)
    is_evasive = not vocabulary.EVASIVE.isdisjoint(map(stem, words(text)))
    if len(words(text)) < 4 or len(concrete) < (3 if is_evasive else 1):
        yield Finding("vague-description", tool.name, f'"{" ".join(text.split())[:80]}"')
    is_harmless = not takes_arguments and not _seems_to_write(tool)
    points_elsewhere = any(_mentions(text, name) for name in names - {tool.name})
    if not (is_harmless or points_elsewhere or vocabulary.BOUNDARY.search(text)):
        yield Finding("no-when-not", tool.name)


def _mentions(text: str, name: str) -> bool:
    """A name that is an ordinary word, such as `search`, counts only after "use" or in quotes."""
    leads = ("",) if len(words(name)) > 1 else ("use ", "Use ", "`")
    return any(lead + name in text for lead in leads)


def _look_alikes(tools: Sequence[BaseTool]) -> Iterator[Finding]:
    profiles = [(tool, name_gist(tool.name), gist(tool.description)) for tool in tools]
    reported = set()
    for (first, first_name, first_gist), (second, name, meaning) in combinations(profiles, 2):
        if second.name in reported:
            continue
        shared = len(first_gist & meaning)
        if shared and shared >= _SAME_MEANING * (len(first_gist) + len(meaning) - shared):
            likeness = "the same" if first_gist == meaning else "nearly the same"
            detail = f"has {likeness} description as {first.name}"
        elif name and name == first_name:
            detail = f"its name means the same as {first.name}"
        else:
            continue
        is_copy = first.description == second.description
        if is_copy or not (
            _mentions(first.description, second.name) or _mentions(second.description, first.name)
        ):
            reported.add(second.name)
            yield Finding("look-alike", second.name, detail)


def _arguments(tool: str, parameters: dict[str, Any]) -> Iterator[Finding]:
    undescribed, unexampled = [], []
    for path, forms, parent_shows in _fields(parameters):
        text = " ".join(str(form.get("description", "")) for form in forms).strip()
        keywords = {key for form in forms for key, value in form.items() if value not in (None, "")}
        if not text and not keywords & {"enum", "const", "properties"}:
            undescribed.append(path)
        elif (
            any("string" in (form.get("type") or ()) for form in forms)
            and not keywords & {"enum", "const", "examples", "example", "default", "format"}
            and not (parent_shows or vocabulary.EXAMPLE.search(text))
            and vocabulary.FREE_TEXT.isdisjoint(words(path)[-1:])
        ):
            unexampled.append(path)
    for rule, paths in (("argument-description", undescribed), ("argument-example", unexampled)):
        if paths := list(dict.fromkeys(paths)):
            more = f" and {len(paths) - 8} more" if len(paths) > 8 else ""
            yield Finding(rule, tool, ", ".join(paths[:8]) + more)


def _fields(
    schema: dict[str, Any], prefix: str = "", shown: bool = False
) -> Iterator[tuple[str, list[dict[str, Any]], bool]]:
    """Each argument at any depth: its path, its forms, and whether an outer example shows it."""
    for name, field in schema.get("properties", {}).items():
        forms = list(_forms(field))
        yield prefix + name, forms, shown
        for form in forms:
            yield from _fields(
                form, f"{prefix}{name}.", shown or any("examples" in f for f in forms)
            )


def _forms(schema: object) -> Iterator[dict[str, Any]]:
    """The schema, its alternatives and its items."""
    if isinstance(schema, dict):
        yield schema
        branches = (b for key in ("anyOf", "oneOf", "allOf") for b in schema.get(key, ()))
        for inner in (*branches, schema.get("items")):
            yield from _forms(inner)
