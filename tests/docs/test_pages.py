"""The code of the README and of two pages, with a model on loopback."""

import pytest

from callgate.testing import call
from tests.docs.pages import blocks
from tests.porting.server import serving

REFUND = {"4711": [call("refund", order="4711"), "That is settled."]}


def patched(source, diff):
    for hunk in diff.split(" ...\n"):
        lines = hunk.splitlines(keepends=True)
        old, new = ("".join(line[1:] for line in lines if line[0] == sign) for sign in "-+")
        assert old in source
        source = source.replace(old, new)
    return source


def test_the_script_gives_the_same_answer_before_and_after(monkeypatch, capsys):
    (_, before), (_, diff), _ = blocks("porting.md")
    with serving(REFUND, monkeypatch):
        for source in (before, patched(before, diff)):
            exec(source, {})
            printed = capsys.readouterr().out
            assert "That is settled." in printed
            assert printed.endswith(" [{'order': '4711', 'refunded': 249}]\n")


@pytest.mark.filterwarnings("ignore:RunnableWithMessageHistory is deprecated")
@pytest.mark.parametrize(("typed", "outcome"), [("y", "ok"), ("", "declined")])
def test_the_ported_script_goes_on_after_a_pause(monkeypatch, typed, outcome):
    (_, before), (_, diff), (_, approval) = blocks("porting.md")
    names = {"input": lambda _: typed}
    with serving(REFUND, monkeypatch):
        exec(patched(before, diff) + approval, names)
    assert names["run"].calls[0].outcome == outcome
    assert [m.content for m in names["history"].messages] == [
        "Refund order 4711.",
        "That is settled.",
    ]


def test_the_evaluation_scores_both_models(monkeypatch):
    [source] = (text for _, text in blocks("compare-and-eval.md") if "evaluate(" in text)
    replies = {"lamps": [call("get_stock", product="lamp"), "23."], "Hello": ["Hello."]}
    names = {}
    with serving(replies, monkeypatch):
        exec(source, names)
    assert [(each["passed"], each["score"]) for each in names["result"].summary] == [(2, 1)] * 2


def test_the_readmes_refund_is_paid_once_however_often_it_is_asked_for(monkeypatch, tmp_path):
    [source] = (text for language, text in blocks("../README.md") if language == "python")
    refund, names = call("refund", order_id="A-17"), {}
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CALLGATE_MODEL", "compatible:clerk")
    with serving({"A-17": [[refund, refund], refund, "Refunded."]}, monkeypatch):
        exec(source, names)
    assert names["run"].output == "Refunded."
    assert [each.attempts for each in names["run"].calls] == [1, 0, 0]


@pytest.mark.parametrize("way", [1, 2], ids=["in an Agent", "in your own graph"])
def test_a_create_agent_script_moves_over_either_way(way, monkeypatch, capsys, tmp_path):
    scripts = [source for _, source in blocks("middleware.md")]
    monkeypatch.chdir(tmp_path)
    with serving(REFUND, monkeypatch) as requests:
        exec(scripts[0] + scripts[way], {})
    printed = capsys.readouterr().out.splitlines()
    assert printed[0] == printed[-1] == "That is settled."
    assert len(requests) == 4
    assert all("[REDACTED_EMAIL]" in str(sent) and "ann@" not in str(sent) for sent in requests)
