"""Scores the embedded model's calls on a file of Berkeley Function Calling Leaderboard cases.

    python benchmarks/bfcl.py FILE.jsonl [--part 10:40] [--log results.jsonl]

Each line has `id`, `category`, `question`, `functions` and `possible_answers`. With `--log`, cases
already in the log are not run again, so a pass can be stopped and continued.
"""

import argparse
import json
import re
import time
from collections import defaultdict
from itertools import permutations, zip_longest
from pathlib import Path

import jsonschema

from callgate import load_model

TYPES = {"dict": "object", "float": "number", "tuple": "array", "any": "string"}


def json_schema(node):
    """BFCL's schemas name Python's types."""
    if not isinstance(node, dict):
        return node
    return {
        key: TYPES.get(value, value)
        if key == "type" and isinstance(value, str)
        else json_schema(value)
        for key, value in node.items()
    }


def tools_of(case):
    return [
        {"type": "function", "function": json_schema(f) | {"name": f["name"].replace(".", "_")}}
        for f in case["functions"]
    ]


def plain(text):
    return re.sub(r"[ ,./\-_*^]", "", text.lower()).replace("'", '"')


def same(value, accepted):
    if isinstance(accepted, dict):
        return isinstance(value, dict) and fits(value, accepted)
    if isinstance(accepted, list):
        return (
            isinstance(value, list)
            and len(value) == len(accepted)
            and all(map(same, value, accepted))
        )
    if isinstance(accepted, str):
        return isinstance(value, str) and plain(value) == plain(accepted)
    return isinstance(value, bool) == isinstance(accepted, bool) and value == accepted


def fits(arguments, accepted):
    return arguments.keys() <= accepted.keys() and all(
        any(same(arguments[name], each) for each in values) if name in arguments else "" in values
        for name, values in accepted.items()
    )


def valid(call, case):
    schemas = {t["function"]["name"]: t["function"]["parameters"] for t in tools_of(case)}
    schema = schemas.get(call["name"])
    return (
        schema is not None
        and jsonschema.Draft202012Validator(schema).is_valid(call["args"])
        and call["args"].keys() <= schema["properties"].keys()
    )


def right(calls, case):
    answers = [pair for answer in case["possible_answers"] for pair in answer.items()]
    return len(calls) == len(answers) and any(
        all(
            call["name"] == name.replace(".", "_")
            and valid(call, case)
            and fits(call["args"], accepted)
            for call, (name, accepted) in zip(order, answers, strict=True)
        )
        for order in permutations(calls)
    )


def ask(model, case):
    reply = model.bind_tools(tools_of(case)).invoke(case["question"][0])
    return [{"name": call["name"], "args": call["args"]} for call in reply.tool_calls]


def cases_of(path, part):
    """The given slice of each category, in turns, so that a pass cut short is still balanced."""
    categories = defaultdict(list)
    for line in path.read_text(encoding="utf-8").splitlines():
        if line.strip():
            case = json.loads(line)
            categories[case["category"]].append(case)
    span = slice(*(int(end) if end else None for end in part.split(":")))
    rounds = zip_longest(*(cases[span] for cases in categories.values()))
    return [case for cases in rounds for case in cases if case]


def report(cases, results):
    scores = defaultdict(list)
    for case in cases:
        scores[case["category"]].append(right(results[case["id"]]["calls"], case))
    scores["all"] = [score for category in scores.values() for score in category]
    for name, marks in scores.items():
        print(f"{name:16} {sum(marks):3}/{len(marks):<3} {sum(marks) / len(marks):.0%}")
    validity = [valid(call, case) for case in cases for call in results[case["id"]]["calls"]]
    print(f"valid calls      {sum(validity):3}/{len(validity)}")
    print(f"seconds a case   {sum(results[c['id']]['seconds'] for c in cases) / len(cases):.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path)
    parser.add_argument("--model", default="local")
    parser.add_argument("--part", default=":", help="a slice of each category, such as 10:40")
    parser.add_argument("--log", type=Path, help="keep the results here, and continue from them")
    options = parser.parse_args()

    cases = cases_of(options.file, options.part)
    results = {}
    if options.log and options.log.exists():
        results = {r["id"]: r for r in map(json.loads, options.log.read_text().splitlines())}
    model = load_model(options.model)
    for case in cases:
        if case["id"] in results:
            continue
        started = time.monotonic()
        calls = ask(model, case)
        result = {"id": case["id"], "calls": calls, "seconds": time.monotonic() - started}
        results[case["id"]] = result
        print("right" if right(calls, case) else "WRONG", case["id"], flush=True)
        if options.log:
            with options.log.open("a") as log:
                print(json.dumps(result), file=log)
    report(cases, results)


if __name__ == "__main__":
    main()
