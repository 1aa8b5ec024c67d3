from html.parser import HTMLParser

from callgate import Agent, compare, evaluate
from callgate.testing import ScriptedModel, call

NASTY = "</div><img src=x onerror=alert(1)> {colour} &amp;"


class Page(HTMLParser):
    def __init__(self, shown):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(shown._repr_html_())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def agent(desk):
    replies = [[call("price", product=NASTY), call(NASTY)], NASTY]
    return Agent(desk.tools, prompt=NASTY, model=ScriptedModel(replies))


def test_a_run_shows_all_its_text_as_text(desk):
    page = Page(agent(desk).run(NASTY))
    assert page.tags == {"div", "b"}
    assert page.text.count(NASTY) == 6  # the question, two calls, two results and the answer


def test_a_comparison_shows_all_its_text_as_text(desk):
    for comparison in (
        compare({NASTY: agent(desk), "other": agent(desk)}, NASTY),
        compare(agent(desk), NASTY, fault="unknown-tool"),
    ):
        page = Page(comparison)
        assert page.tags == {"div", "b", "p", "table", "tr", "th", "td"}
        assert NASTY in page.text


def test_an_evaluation_shows_all_its_text_as_text(desk):
    models = {NASTY: agent(desk).model}
    page = Page(evaluate(agent(desk), [{"ask": NASTY, "omits": NASTY}], models=models))
    assert page.tags == {"div", "b", "p", "table", "tr", "th", "td"}
    assert page.text.count(NASTY) == 7  # the model twice, the name, a problem, 2 calls, the answer


def test_a_paused_run_shows_what_waits(desk):
    run = Agent(desk.tools, model=ScriptedModel([call("refund", amount=5)])).run("Hi")
    assert 'refund {"amount": 5}pending' in Page(run).text
