import platformdirs
import pytest

from callgate import load_model
from tests.local.proxy import Proxy

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="session")
def tiny():
    """The real 135M model. Its calls are valid and mostly wrong: enough to test the plumbing."""
    return load_model(f"local:{TINY}", context_tokens=2048, max_tokens=80, threads=1)


@pytest.fixture(scope="session")
def tiny_file(tiny):
    tiny.invoke("Hi", max_tokens=1)
    models = platformdirs.user_cache_path("callgate", appauthor=False) / "models"
    [file] = models.glob("*SmolLM2-135M-Instruct/*.gguf")
    return file


@pytest.fixture(scope="session")
def session_proxy(tiny_file, tmp_path_factory):
    with Proxy(tiny_file, tmp_path_factory.mktemp("proxy")) as proxy:
        yield proxy


@pytest.fixture
def scripted(session_proxy):
    """The embedded model, with `scripted.script` in place of what llama.cpp would write."""
    session_proxy.script, session_proxy.requests = [], []
    yield session_proxy
    assert not session_proxy.script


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
