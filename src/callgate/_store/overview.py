"""What staff ask about many conversations at once: counts, who has waited, and the figures."""

import re
from collections.abc import Collection
from statistics import mean, median
from typing import Any

import sqlalchemy as sa

from callgate._core.records import Call
from callgate._core.view import call_view
from callgate._store.conversations import Conversations
from callgate._store.database import Database
from callgate._store.entries import CONVERSATION
from callgate._store.record import Conversation
from callgate._store.rows import saved_call
from callgate._store.tables import IS_UNREAD, calls, conversations, entries, runs

_LATEST_CALLS = 2000
_c, _e = conversations.c, entries.c


class Overview:
    def __init__(self, database: Database, found: Conversations, agent: str) -> None:
        self._database, self._conversations, self._agent = database, found, agent

    def counts(self, staff: str) -> dict[str, int]:
        """Of each queue, and of the conversations that are `open`: waiting, unread or both."""
        chosen: dict[str, Any] = {
            "waiting": self._conversations.is_waiting(),
            "unread": IS_UNREAD,
            "mine": (_c.assignee == staff) & (_c.state != "closed"),
        }
        with self._database.reading() as connection:
            ids = {
                name: set(connection.scalars(sa.select(_c.id).where(_c.agent == self._agent, test)))
                for name, test in chosen.items()
            }
        ids["open"] = ids["waiting"] | ids["unread"]
        return {name: len(found) for name, found in ids.items()}

    def waits(self) -> list[tuple[Conversation, float]]:
        """Each conversation in which a customer waits for staff, and since when."""
        deciding, own = self._conversations.runs_for_staff(), _e.conversation == _c.id
        replied = sa.select(sa.func.coalesce(sa.func.max(_e.position), 0))
        replied = replied.where(own, _e.kind.in_(["staff", "taken"])).correlate(conversations)
        unanswered = _e.kind.in_(["customer", "person"]), _e.position > replied.scalar_subquery()
        asked = sa.select(sa.func.min(_e.created)).where(own, *unanswered).scalar_subquery()
        query = sa.select(*CONVERSATION, _c.key, asked).where(
            _c.agent == self._agent,
            _c.state.in_(["waiting", "staff"]) | _c.key.in_(list(deciding)),
        )
        with self._database.reading() as connection:
            rows = connection.execute(query).all()
        waits = []
        for *columns, key, first_unanswered in rows:
            found = Conversation(*columns)
            if found.state == "waiting":
                waits.append((found, found.since))
            elif found.state == "staff" and found.staff_unread:
                waits.append((found, first_unanswered or found.since))
            elif key in deciding:
                waits.append((found, deciding[key]))
        return waits

    def last_words(self, ids: list[str]) -> dict[str, str]:
        """By conversation's id, how its customer's latest message begins."""
        theirs = _e.conversation == _c.id, _e.kind.in_(["customer", "person"])
        latest = sa.select(_e.text).where(*theirs).order_by(_e.position.desc()).limit(1)
        query = sa.select(_c.id, latest.scalar_subquery()).where(_c.id.in_(ids))
        with self._database.reading() as connection:
            return {each: (text or "")[:300] for each, text in connection.execute(query)}

    def written_since(self, run_ids: list[str]) -> dict[str, dict[str, Any]]:
        """By run: what its customer has written `since`, up to which `position`."""
        later = entries.alias().c
        after = (later.conversation == _e.conversation) & (later.position >= _e.position)
        query = (
            sa.select(_e.run, _e.conversation, later.position, later.text)
            .where(_e.run.in_(run_ids), _e.kind == "customer", after)
            .where(later.kind.in_(["customer", "person"]))
            .order_by(later.position)
        )
        found: dict[str, dict[str, Any]] = {}
        with self._database.reading() as connection:
            for run, conversation, position, text in connection.execute(query):
                if run in found:
                    found[run]["since"].append(text)
                found.setdefault(run, {"conversation_id": conversation, "since": []})
                found[run]["position"] = position
        return found

    def of_guests_with(self, address: str) -> list[Conversation]:
        """Guests' conversations in which this address was given."""
        with self._database.reading(slow=True) as connection:
            return list(guests_who_gave(connection, address, _c.agent == self._agent).values())

    def figures(self, since: float, hand_offs: Collection[str], left_out: str) -> dict[str, Any]:
        """Of the conversations that began since then, but for those whose names start so."""
        is_left_out = sa.type_coerce(_c.name, sa.Text).startswith(left_out)
        recent = _c.agent == self._agent, _c.created >= since, ~is_left_out
        of_entries = sa.select(_c.id).join_from(conversations, entries).where(*recent)
        of_runs = sa.select(_c.id).join(runs, runs.c.conversation_key == _c.key).where(*recent)
        staff_had_a_part = (
            (calls.c.name.in_(hand_offs) & (calls.c.outcome == "ok"))
            | (calls.c.decided_by != _c.user_id)
            | (calls.c.outcome == "pending")
        )
        unsettled = sa.union(
            of_entries.where(_e.kind.in_(["person", "taken"]) | _e.problem.is_not(None)),
            of_runs.where(runs.c.status == "failed"),
            of_runs.join(calls, calls.c.run == runs.c.number).where(staff_had_a_part),
        )
        asked, replied = (
            sa.func.min(sa.case((_e.kind == kind, _e.created))) for kind in ("person", "staff")
        )
        waited = of_entries.with_only_columns(replied - asked).group_by(_c.id)
        with self._database.reading(slow=True) as connection:
            ratings = list(connection.scalars(sa.select(_c.rating).where(*recent)))
            with_staff = connection.scalar(
                sa.select(sa.func.count()).select_from(unsettled.subquery())
            )
            waits = list(connection.scalars(waited.having(replied > asked)))
        cost, unpriced = self.cost(since)
        rated = [rating for rating in ratings if rating]
        return {
            "conversations": len(ratings),
            "settled": len(ratings) - (with_staff or 0),
            "ratings": len(rated),
            "rating": mean(rated) if rated else None,
            "first_reply_seconds": median(waits) if waits else None,
            "cost": cost,
            "unpriced_runs": unpriced,
        }

    def cost(self, since: float) -> tuple[float, int]:
        """In dollars, and the number of runs that it leaves out, as their price is not known."""
        query = sa.select(
            sa.func.sum(sa.cast(runs.c.cost, sa.Double)),
            sa.func.count(sa.case((runs.c.cost.is_(None) & (runs.c.requests > 0), 1))),
        ).where(runs.c.agent == self._agent, runs.c.created >= since, runs.c.parent.is_(None))
        with self._database.reading(slow=True) as connection:
            dollars, unpriced = connection.execute(query).one()
        return dollars or 0, unpriced

    def latest_calls(self, since: float, left_out: str) -> list[tuple[str, str, str, Call]]:
        """Newest first, each after its conversation's id, its run and the customer's message."""
        query = (
            sa.select(_e.conversation, _e.run.label("run_id"), _e.text, *calls.c)
            .join_from(calls, runs, calls.c.run == runs.c.number)
            .join(entries, (_e.run == runs.c.id) & (_e.kind == "customer"))
            .where(runs.c.agent == self._agent, runs.c.created >= since)
            .where(~sa.type_coerce(runs.c.conversation, sa.Text).startswith(left_out))
            .order_by(calls.c.number.desc())
            .limit(_LATEST_CALLS)
        )
        with self._database.reading(slow=True) as connection:
            rows = connection.execute(query).mappings().all()
        return [(r["conversation"], r["run_id"], r["text"], call_view(saved_call(r))) for r in rows]


def guests_who_gave(
    connection: sa.Connection, address: str, *chosen: sa.ColumnElement[bool]
) -> dict[str, Conversation]:
    """By key, guests' conversations with this e-mail address in a message or as their contact."""
    # Less than a whole address, such as "@example.com", would take many people's.
    address = address.strip().lower()
    if not address.isprintable() or not re.fullmatch(r"[^@\s]+@[^@\s]+\.\w+", address):
        return {}
    whole = re.compile(rf"(?<![\w.+'-]){re.escape(address)}(?![\w-]|\.\w)")
    is_guest = sa.type_coerce(_c.user_id, sa.Text).like("guest-%")
    guests = sa.select(_c.key, *CONVERSATION).where(*chosen, is_guest)
    said = (
        guests.add_columns(_e.text)
        .join(entries, _e.conversation == _c.id)
        .where(
            _e.kind.in_(["customer", "person"]),
            sa.type_coerce(_e.search, sa.Text).contains(address, autoescape=True),
        )
    )
    left = guests.add_columns(_c.contact).where(_c.contact.is_not(None))
    rows = [*connection.execute(said), *connection.execute(left)]
    return {key: Conversation(*row) for key, *row, text in rows if whole.search(text.lower())}
