"""Random histories over two workers, checked against a list of what each conversation was sent.

No step waits for an answer, so each lands in the middle of the work that earlier ones began.
For a long run, set EXAMPLES and SEED.
"""

import os
import signal
import subprocess
import sys
from collections import defaultdict
from itertools import count, pairwise
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from callgate import Store
from tests.service.clients import Person, http, token, until, user_message

NO_LIMITS = dict.fromkeys(["VISITOR_RATE", "GUEST_RATE", "ADDRESS_RATE", "READ_RATE"], "1000000")
NO_LIMITS |= {"DAILY_COST": "1000000", "DAILY_TOKENS": "10000000000"}
NUMBERS = count()

workers = st.sampled_from([0, 1])
chats = st.sampled_from([("guest", "a"), ("ann", "a"), ("guest", "b"), ("bob", "a")])


class Chats(RuleBasedStateMachine):
    def __init__(self, urls, kiosk, store):
        super().__init__()
        self.urls, self.kiosk, self.store = urls, kiosk, store
        self.names = {who: f"{who}{next(NUMBERS)}" for who in ("guest", "ann", "bob")}
        self.said = defaultdict(list)
        self.with_staff, self.approved = set(), set()
        self.cut_short, self.has_forgotten = 0, False
        self.before = self.meters()

    def person(self, chat, worker=0):
        guest = {"guest": True} if chat[0] == "guest" else {}
        return Person(self.urls[worker], self.names[chat[0]], thread=chat[1], **guest)

    def staff(self, worker=0):
        return Person(self.urls[worker], "eve", role="staff")

    def which(self, chat):
        return {"user": self.names[chat[0]], "conversation": chat[1]}

    def meters(self):
        charged = self.staff().get("/staff/stats").json()["today"]["tokens"]["used"]
        return charged, 1000 * (self.kiosk.folder / "replies").stat().st_size

    def leave(self, person, *messages, **more):
        body = person.body(*messages, **more)
        with http.stream("POST", f"{person.url}/agui", json=body, headers=person.headers) as sent:
            return sent.status_code

    @rule(
        chat=chats,
        worker=workers,
        verb=st.sampled_from(["hi", "price", "cancel", "refund"]),
        twice=st.booleans(),
    )
    def say(self, chat, worker, verb, twice):
        message = user_message(f"{verb} {next(NUMBERS)}")
        for each in [worker, 1 - worker][: 1 + twice]:
            assert self.leave(self.person(chat, each), message) == 200
        self.said[chat].append(message["content"])
        if verb == "refund":
            self.with_staff.add(chat)

    @rule(chat=chats, worker=workers, approved=st.booleans(), then=st.booleans())
    def ask_and_decide(self, chat, worker, approved, then):
        self.say(chat, worker, "cancel", twice=False)
        self.person(chat, worker).reload()
        if then:  # the message races the decision
            asked = self.pending(chat)
            self.say(chat, 1 - worker, "hi", twice=False)
        self.send_decisions(chat, worker, approved, asked if then else self.pending(chat))

    @rule(chat=chats, worker=workers, approved=st.booleans())
    def decide(self, chat, worker, approved):
        self.send_decisions(chat, worker, approved, self.pending(chat))

    def pending(self, chat):
        paused = self.store.pending(user=self.names[chat[0]])
        return [(run.id, c) for run in paused if run.conversation == chat[1] for c in run.pending]

    def send_decisions(self, chat, worker, approved, pending):
        payload = {"status": "resolved", "payload": {"approved": approved}}
        for approver, person in (
            ("user", self.person(chat, worker)),
            ("staff", self.staff(worker)),
        ):
            own = [(run, call) for run, call in pending if call.approver == approver]
            if resume := [{"interruptId": f"{run}:{call.id}", **payload} for run, call in own]:
                assert {self.leave(person, resume=resume) for _ in range(2)} <= {200, 409}
                self.approved |= {call.arguments["item"] for _, call in own if approved}

    @rule(worker=workers)
    def sign_in(self, worker):
        guest = token(self.names["guest"], guest=True)
        assert self.person(("ann", "a"), worker).post("/adopt", guest=guest).json()["adopted"]
        for thread in "ab":
            self.said["ann", thread] += self.said.pop(("guest", thread), [])
            if ("guest", thread) in self.with_staff:
                self.with_staff.add(("ann", thread))
        self.names["guest"] = f"guest{next(NUMBERS)}"

    @rule(chat=chats, worker=workers, hand_back=st.booleans())
    def take_over(self, chat, worker, hand_back):
        eve, text = self.staff(worker), f"Eve {next(NUMBERS)}"
        taken = eve.post("/staff/takeover", **self.which(chat), taken=True)
        assert taken.status_code == (200 if self.said[chat] else 404)
        if self.said[chat]:
            eve.post("/staff/note", **self.which(chat), id=text, text="Internal")
            assert eve.post("/staff/reply", **self.which(chat), id=text, text=text).is_success
            self.said[chat].append(text)
            self.with_staff.add(chat)
            eve.post("/staff/takeover", **self.which(chat), taken=not hand_back)

    @rule(who=st.sampled_from(["ann", "bob"]), worker=workers)
    def forget(self, who, worker):
        assert self.staff(worker).post("/staff/forget", user=self.names[who]).is_success
        self.cut_short += sum(bool(self.said.pop((who, thread), None)) for thread in "ab")
        self.has_forgotten = True

    @rule(chat=chats, worker=workers, verb=st.sampled_from(["hi", "price"]))
    def die_while_answering(self, chat, worker, verb):
        self.say(chat, worker, verb, twice=False)
        file = self.kiosk.folder / f"worker{worker}"
        os.kill(int(pid := file.read_text()), signal.SIGKILL)
        until(lambda: file.read_text() != pid)
        self.cut_short += sum(map(bool, self.said.values()))

    def teardown(self):
        if sys.exception():
            return
        for chat in [(who, thread) for who in self.names for thread in "ab"]:
            self.check(chat)
        effects = [effect.split()[1] for effect in self.kiosk.effects]
        assert len(effects) == len(set(effects))
        charged, used = (now - then for now, then in zip(self.meters(), self.before, strict=True))
        # A reply goes uncounted if its worker dies, or it is forgotten, before it is stored.
        assert 0 <= used - charged <= 1000 * self.cut_short
        if not self.has_forgotten:
            runs = [
                run for name in self.names.values() for run in self.store.runs(user=name, limit=99)
            ]
            assert charged == sum(run.usage.total_tokens for run in runs)

    def check(self, chat):
        def settled():
            heard = self.person(chat, 1).reload()
            return not heard.of("STATE_SNAPSHOT")[-1]["snapshot"]["answering"] and heard

        heard = until(settled)
        assert "Internal" not in heard.raw
        messages = heard.of("MESSAGES_SNAPSHOT")[-1]["messages"]
        people = [m["content"] for m in messages if m["role"] == "user" or m.get("name")]
        assert people == self.said[chat]
        runs = self.store.runs(**self.which(chat), limit=99)
        assert len({run.messages[0].id for run in runs}) == len(runs)
        assert not any(run.status in ("running", "failed") for run in runs)
        if chat not in self.with_staff:
            assert sorted(run.question for run in runs) == sorted(people)
        for before, text in pairwise(heard.texts):
            assert not text.startswith("You said") or text == f"You said: {before}"

        shown = {m["id"]: m["content"]["state"] for m in messages if m["id"].endswith(".asked")}
        done = {effect.split()[1] for effect in self.kiosk.effects}
        for run_id, call in [(r.id, call) for r in runs for call in r.calls if call.approver]:
            state, item = shown.pop(f"{run_id}:{call.id}.asked"), call.arguments["item"]
            assert (state == "pending") == (call.outcome == "pending")
            assert call.outcome != "ok" or item in done
            assert item not in done or (state == "approved" and item in self.approved)
        assert not shown


@pytest.mark.skipif(not hasattr(os, "fork"), reason="forks its workers")
@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_no_history_loses_repeats_or_leaks_anything(kind, kiosk, request):
    url = request.getfixturevalue("postgres_url") if kind == "postgresql" else None
    url = url or f"sqlite:///{kiosk.folder / 'store.db'}"
    (kiosk.folder / "replies").touch()
    with (
        Store(url) as store,
        subprocess.Popen(
            [sys.executable, "-m", "tests.service.twins", kiosk.folder, url],
            cwd=Path(__file__).parents[2],
            env=os.environ | {f"CALLGATE_{name}": value for name, value in NO_LIMITS.items()},
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as twins,
    ):
        try:
            urls = [f"http://127.0.0.1:{port}" for port in twins.stdout.readline().split()]
            examples = settings(
                max_examples=int(os.environ.get("EXAMPLES", 4)),
                stateful_step_count=12,
                deadline=None,
                database=None,
                phases=[Phase.generate],  # a race does not shrink
                suppress_health_check=list(HealthCheck),
            )
            machine = seed(int(os.environ.get("SEED", 1)))(lambda: Chats(urls, kiosk, store))
            run_state_machine_as_test(machine, settings=examples)
        finally:
            os.killpg(twins.pid, signal.SIGKILL)
