from langchain_core.messages import AIMessage
from typer.testing import CliRunner

from agents.shop import agent
from callgate import asgi, cli
from callgate.testing import ScriptedModel, call
from shop.site import SITE
from tests.service.clients import Person, serving

REFUSED = AIMessage("", response_metadata={"finish_reason": "content_filter"})


def test_after_a_refusal_the_page_offers_a_person_and_the_chat_goes_on(shop):
    model = ScriptedModel([REFUSED, call("hand_off", summary="Wants a person"), "Passed on."])
    with serving(asgi(agent.replace(model=model), site=SITE)) as url:
        guest = Person.guest(url)
        guest.headers["Accept-Language"] = "pl"

        [offer] = guest.say("Jak naostrzyć nóż?").texts
        assert "z człowiekiem" in offer and offer in guest.reload().texts
        assert shop.inbox()["tickets"] == []
        assert guest.say("Chcę porozmawiać z człowiekiem").texts == ["Passed on."]

    assert len(shop.inbox()["tickets"]) == 1
    assert "naostrzyć" not in str(model.requests[-1].messages)


def test_the_command_line_offers_one_too(shop):
    app = cli(agent.replace(model=ScriptedModel([REFUSED])), site=SITE)

    assert "talk to a person" in CliRunner().invoke(app, ["ask", "Hello"]).stdout
