"""`serve` and `token` as commands, and workers that stop or die."""

import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import uvicorn
from playwright.sync_api import expect
from typer.testing import CliRunner

from callgate import cli
from tests.service.clients import KIOSK, Person, command, http, until
from tests.service.crowd import cancel_an_order


def test_it_works_with_no_settings_and_signs_nobody_in_by_default(kiosk, monkeypatch):
    monkeypatch.delenv("CALLGATE_SECRET")
    monkeypatch.setenv("KIOSK", str(kiosk.folder))

    def run(*arguments):
        return subprocess.run([sys.executable, KIOSK, *arguments], capture_output=True, text=True)

    with command(kiosk.folder, CALLGATE_URL="https://chat.shop.example") as (process, url):
        assert http.get(url, headers={"Host": "chat.shop.example"}).status_code == 200
        assert url.startswith("http://127.0.0.1:")
        eve = Person(url, bearer=run("token", "eve", "--staff").stdout.strip())
        Person.guest(url).say("Hello")

        (listed,) = eve.get("/staff/conversations").json()["runs"]
        assert listed["user"].startswith("guest-")
        assert http.get(url, headers={"Host": "other.example"}).status_code == 421
        second = run("serve", "--port", url.rpartition(":")[2])
        assert (second.returncode, second.stderr[:20]) == (1, "Error: Cannot listen")
    assert process.returncode == 0
    assert "Traceback" not in process.log.read_text()


def test_with_no_site_only_the_printed_link_signs_in(kiosk, new_page):
    with command(kiosk.folder, NO_SITE="1") as (process, url):
        page = new_page(url)
        page.get_by_label("Your message").fill("cancel 7")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("Please sign in")

        page = new_page(re.search(r"http\S+", process.log.read_text())[0])
        page.get_by_label("Your message").fill("cancel 7")
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name="Confirm")).to_be_visible()
        page.reload()
        page.get_by_role("button", name="Confirm").click()

        assert until(lambda: kiosk.effects) == ["cancel 7 for developer"]
        assert page.url == f"{url}/"
        assert not any("token" in address.partition("#")[0] for address in page.requested)


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process")
def test_health_fails_while_the_store_cannot_grow(kiosk):
    with command(kiosk.folder) as (process, url):
        worker = psutil.Process(process.pid)
        usual = worker.rlimit(psutil.RLIMIT_FSIZE)
        assert http.get(f"{url}/healthz").status_code == 200

        worker.rlimit(psutil.RLIMIT_FSIZE, (4096, usual[1]))
        assert http.get(f"{url}/healthz").status_code == 503

        worker.rlimit(psutil.RLIMIT_FSIZE, usual)
        assert http.get(f"{url}/healthz").status_code == 200


def test_an_idle_connection_outlasts_caddys_two_minutes(kiosk, monkeypatch):
    configs = []
    monkeypatch.setattr(uvicorn.Server, "run", lambda server, _: configs.append(server.config))
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    CliRunner().invoke(cli(kiosk.agent()), ["serve", "--port", "0"], catch_exceptions=False)

    assert configs[0].timeout_keep_alive > 120


def test_a_stopping_worker_hands_its_run_over(kiosk, postgres_url):
    with command(kiosk.folder, "--workers", "2", CALLGATE_STORE=postgres_url) as (parent, url):
        Person(url).say_and_leave("hold on")
        (first,) = until(lambda: kiosk.holding)
        os.kill(first, signal.SIGTERM)
        until(lambda: "graceful shutdown" in parent.log.read_text())
        kiosk.release()

        assert Person(url).reload().texts == ["hold on", "That went well."]
        assert kiosk.holding == [first]  # the call that had started was let finish
        until(lambda: not psutil.pid_exists(first))
        workers = until(lambda: len(found := psutil.Process(parent.pid).children()) == 2 and found)
    assert not any(worker.is_running() for worker in workers)


def test_every_conversation_ends_and_no_write_repeats_when_a_worker_is_killed(kiosk, postgres_url):
    with (
        command(kiosk.folder, CALLGATE_STORE=postgres_url) as (doomed, first),
        command(kiosk.folder, CALLGATE_STORE=postgres_url) as (survivor, second),
        ThreadPoolExecutor(20) as pool,
    ):
        Person(first, "absent").say_and_leave("hold on")
        urls = [first, second]
        crowd = [pool.submit(cancel_an_order, urls, n, "hold on" * (n % 2)) for n in range(20)]
        until(lambda: len(kiosk.holding) == 11)
        doomed.kill()
        doomed.wait()
        until(lambda: kiosk.holding.count(survivor.pid) == 11)  # though nobody asks for one
        kiosk.release()

        assert {len(each.result()) for each in crowd} == {4}
        assert Person(second, "absent").reload().texts == ["hold on", "That went well."]
    assert len(kiosk.effects) == len(set(kiosk.effects))
    assert {f"cancel {n} for user{n}" for n in range(1, 20, 2)} <= set(kiosk.effects)
