import pytest

from callgate import load_model
from callgate._local import files

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="session")
def tiny():
    """The real 135M model. Its calls are valid and mostly wrong: enough to test the plumbing."""
    return load_model(f"local:{TINY}", context_tokens=2048, max_tokens=80, threads=1)


@pytest.fixture(scope="session")
def tiny_file():
    return files.gguf_file(TINY)


def function(name, description="", /, required=None, **properties):
    parameters = {
        "type": "object",
        "properties": properties,
        "required": list(properties) if required is None else required,
    }
    return {
        "type": "function",
        "function": {"name": name, "description": description, "parameters": parameters},
    }
