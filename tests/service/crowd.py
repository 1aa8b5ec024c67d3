"""Many customers, each of whose requests goes to any worker, and is repeated until it ends."""

import random
import time

import httpx2

from tests.service.clients import Person, answer


def cancel_an_order(urls, number, first_words=""):
    """Ask, confirm, and give the conversation as a reload shows it."""

    def persist(act):
        for _ in range(200):
            try:
                heard = act(Person(random.choice(urls), f"user{number}"))
                if heard.last.get("type") == "RUN_FINISHED":
                    return heard
            except httpx2.TransportError:
                pass
            time.sleep(0.2)
        raise AssertionError(f"Conversation {number} never ended.")

    persist(lambda person: person.say(f"{first_words} price lamp".strip(), "m1"))
    (asked,) = persist(lambda person: person.say(f"cancel {number}", "m2")).interrupts
    persist(lambda person: person.decide(answer(asked)))
    return persist(Person.reload).texts
