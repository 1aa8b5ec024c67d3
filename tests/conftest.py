import os
import shutil
import socket
import subprocess
import tempfile
from itertools import count
from pathlib import Path

import psycopg
import pytest

SETTINGS = ("CALLGATE_", "SHOP_", "OPEN_METEO_", "OPENAI_", "AZURE_OPENAI_", "LANGSMITH_")
SETTINGS += ("WOOCOMMERCE_",)
DATABASE_NUMBERS = count(1)
os.environ.pop("CALLGATE_STORE", None)  # the agents' scripts read it as they are imported


@pytest.fixture(autouse=True)
def own_settings(monkeypatch, tmp_path_factory):
    """No test sees a developer's keys or data. Downloaded models are shared."""
    for name in list(os.environ):
        if name.startswith(SETTINGS) or name.endswith("_API_KEY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


@pytest.fixture(params=["executor", "loop", "graph"])
def engine(request):
    return request.param


def has_room(folder):
    """For hundreds of databases, which take a minute to delete from a disk."""
    return folder.is_dir() and shutil.disk_usage(folder).free > 8e9


@pytest.fixture(scope="session")
def postgres_server():
    """A private PostgreSQL server on loopback. It is required in CI, and optional elsewhere."""
    folders = [*map(str, Path("/usr/lib/postgresql").glob("*/bin")), os.environ["PATH"]]
    pg_ctl = shutil.which("pg_ctl", path=os.pathsep.join(folders))
    if pg_ctl is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    owner = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root

    in_memory = "/dev/shm" if has_room(Path("/dev/shm")) else None
    with tempfile.TemporaryDirectory(dir=in_memory) as folder:
        if owner:
            shutil.chown(folder, owner)

        def control(*arguments):
            command = [pg_ctl, "--silent", "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, user=owner, cwd=folder)

        control("initdb", "-o", "-U callgate -A trust -E UTF8 --no-locale --no-sync")
        settings = f"-h 127.0.0.1 -p {port} -k {folder} -c fsync=off"
        control("start", "-l", f"{folder}/log", "-o", settings)
        yield f"postgresql://callgate@127.0.0.1:{port}"
        control("stop", "-m", "immediate")


@pytest.fixture
def postgres_url(postgres_server):
    """An empty database."""
    name = f"test_{next(DATABASE_NUMBERS)}"
    with psycopg.connect(f"{postgres_server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{postgres_server}/{name}"
