import pytest
import typer
from typer.testing import CliRunner

from agents.shop import agent
from callgate.testing import ScriptedModel, call
from shop import doctor
from shop.site import SITE
from tests.service.conftest import mailbox  # noqa: F401
from tests.shop.woocommerce import SECRET

WORKS = call("get_price", product="czajnik"), "159 zł."


def examine(*replies):
    """The exit code, and the failures by what was checked."""
    app = typer.Typer()
    app.command()(doctor.command(agent.replace(model=ScriptedModel(replies or WORKS)), SITE))
    result = CliRunner().invoke(app)
    assert SECRET not in result.output and len(result.output.splitlines()) >= 6, result.exception
    lines = [line.split(None, 2) for line in result.output.splitlines()]
    return result.exit_code, {name: text for verdict, name, text in lines if verdict == "FAIL"}


@pytest.fixture
def ready(live, site, monkeypatch):
    monkeypatch.setenv("CALLGATE_SECRET", "s" * 32)
    monkeypatch.setenv("CALLGATE_ORIGINS", f"{site.url}/, https://chat.shop.example")


def test_a_ready_shop_passes_and_its_owner_gets_a_message(ready, mailbox, monkeypatch):  # noqa: F811
    monkeypatch.setenv("SHOP_NOTIFY_EMAIL", "owner@shop.example")
    assert examine() == (0, {})
    assert [message["To"] for message in mailbox] == ["owner@shop.example"]


def test_a_new_installation_is_told_all_that_it_lacks(shop):
    code, failures = examine("I do not know.")
    assert code == 1 and list(failures) == ["Shop", "Model", "Origins"]
    assert "demo" in failures["Shop"] and "without calling a tool" in failures["Model"]


@pytest.mark.parametrize(
    ("setting", "value", "check", "said"),
    [
        ("CALLGATE_SECRET", "short", "Settings", "32 characters"),
        ("CALLGATE_SECRET", "", "Settings", "needs CALLGATE_SECRET"),
        ("WOOCOMMERCE_SECRET", "cs_other", "Shop", "rejects WOOCOMMERCE_SECRET"),
        ("WOOCOMMERCE_KEY", "", "Model", "cannot be reached"),
        ("SHOP_NOTIFY_EMAIL", "owner@shop.example", "Mail", "needs CALLGATE_SMTP_URL"),
        ("CALLGATE_SMTP_URL", "smtp://127.0.0.1:9", "Mail", "Check CALLGATE_SMTP_URL"),
        ("CALLGATE_ORIGINS", "https://www.shop.example", "Origins", "Add http://127.0.0.1"),
    ],
)
def test_each_fault_is_named(ready, monkeypatch, setting, value, check, said):
    monkeypatch.setenv("CALLGATE_MAIL_FROM", "chat@shop.example")
    monkeypatch.setenv(setting, value)
    code, failures = examine()
    assert code == 1 and said in failures[check]


def test_an_imported_shop_needs_no_secret_and_its_other_settings_are_read(shop, monkeypatch):
    shop.load("name,price\nCzajnik,159")
    monkeypatch.setenv("CALLGATE_ORIGINS", "https://shop.example")
    assert examine() == (0, {})
    monkeypatch.setenv("CALLGATE_DAILY_COST", "5 zł")
    assert "CALLGATE_DAILY_COST" in examine()[1]["Settings"]
