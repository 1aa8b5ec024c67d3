"""The plain JSON routes."""

from callgate import Agent, openapi_tools
from tests.service.clients import Person, http
from tests.service.conftest import everywhere

PIXEL = "data:image/gif;base64,R0lGODlhAQABAAAAACw="


def decide(person, run, approved=True):
    decisions = {call["id"]: approved for call in run["pending"]}
    return person.post(f"/runs/{run['id']}/decisions", decisions=decisions)


@everywhere
def test_a_run_is_started_read_and_decided_by_those_who_may(url, kiosk):
    ann, bob, eve = Person(url), Person(url, "bob"), Person(url, "eve", role="staff")
    run = ann.post("/runs", question="refund 7", conversation="t1").json()
    assert (run["status"], run["pending"][0]["arguments"]) == ("paused", {"item": "7"})
    assert ann.get(f"/runs/{run['id']}").json() == run
    assert bob.get(f"/runs/{run['id']}").status_code == decide(bob, run).status_code == 404
    assert decide(ann, run).status_code == 403
    assert ann.post("/runs", question="Well?", conversation="t1").json()["status"] == "with_staff"

    for _ in range(2):
        done = decide(eve, run).json()

    assert (done["status"], done["output"], done["pending"]) == ("done", "That went well.", [])
    assert decide(eve, run, False).status_code == 409
    assert kiosk.effects == ["refund 7 for ann"]
    assert ann.reload().texts == ["refund 7", "That went well.", "Well?"]
    assert http.post(f"{url}/runs", json={"question": "Hi"}).status_code == 401


def test_a_key_makes_a_repeat_harmless(url, kiosk):
    ann = Person(url)
    ann.headers["Idempotency-Key"] = "k1"

    first, second = (ann.post("/runs", question="Hello").json() for _ in range(2))

    assert (first, first["output"], len(kiosk.model.heard)) == (second, "You said: Hello", 1)
    assert ann.post("/runs", question="Another").status_code == 422
    assert ann.post("/runs", question="Hello", images=[PIXEL]).status_code == 422

    ann.headers["Idempotency-Key"] = "k2"
    repeats = [ann.post("/runs", question="This?", images=[PIXEL]) for _ in range(2)]
    assert [each.status_code for each in repeats] == [200, 200]


def test_an_image_reaches_the_model_but_a_web_address_does_not(url, kiosk):
    ann = Person(url)

    assert ann.post("/runs", question="This?", images=["http://127.0.0.1/a.png"]).status_code == 400
    assert ann.post("/runs", question="This?", images=[PIXEL]).json()["status"] == "done"

    ((sent,),) = kiosk.model.heard
    assert sent.content[-1] == {"type": "image_url", "image_url": {"url": PIXEL}}


def test_a_failure_and_a_limit_are_told_plainly(serve, kiosk):
    ann = Person(serve(VISITOR_RATE=1))
    kiosk.model.broken = True

    assert ann.post("/runs", question="Hello").json()["status"] == "failed"
    assert ann.post("/runs", question="Hello").status_code == 429


def test_a_client_made_from_the_description_works(url):
    tools = openapi_tools(f"{url}/openapi.json", base_url=url, headers=Person(url).headers)

    started = Agent(tools).call("start_run", {"question": "Hello"}, approve=lambda _: True)

    assert "You said: Hello" in started.result
