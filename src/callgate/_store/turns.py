"""The queue in each conversation: messages and decisions get their turns in order, under a lease.

An entry is open while it has a `job`. The worker that has the lease takes the oldest open entry,
and closes it in the transaction that charges its run. Any worker takes over a lapsed lease.
"""

import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple
from uuid import UUID

import sqlalchemy as sa
from langchain_core.messages.utils import count_tokens_approximately

from callgate._store import answers, rows
from callgate._store.counters import Counters
from callgate._store.database import Database
from callgate._store.entries import CONVERSATION, ENTRY, Opener, append, as_entries, change
from callgate._store.leases import LEASE_SECONDS, Leases
from callgate._store.record import Conversation, Entry, Job, Kind
from callgate._store.sql_ledger import SqlLedger
from callgate._store.tables import IS_OPEN, conversations, entries, runs
from callgate._store.unseen import mark_unseen

_MISSED_TOLD = 30

_c, _e = conversations.c, entries.c
_OPEN = _e.conversation == sa.bindparam("of"), IS_OPEN
_FIRST_OPEN = (
    sa.select(*ENTRY, _e.job, _e.stop, runs.c.status)
    .select_from(entries.outerjoin(runs, runs.c.id == _e.run))
    .where(*_OPEN)
    .order_by(_e.position)
    .limit(1)
)
_UPDATE_ENTRY = entries.update().where(
    _e.conversation == sa.bindparam("of"), _e.position == sa.bindparam("at")
)
_TWIN = sa.select(_e.run).where(
    _e.conversation == sa.bindparam("of"), _e.id == sa.bindparam("entry")
)
_SET_LEASE = conversations.update().where(_c.id == sa.bindparam("of"))
_CHANGE_IF_LEASED = (
    conversations.update()
    .where(_c.id == sa.bindparam("of"), _c.hold == sa.bindparam("lease"))
    .values(position=_c.position + 1)
    .returning(*CONVERSATION)
)
_USAGE = (
    sa.select(runs.c.total_tokens, runs.c.cost, runs.c.charged_tokens, runs.c.charged_cost)
    .where(runs.c.id == sa.bindparam("of"))
    .with_for_update()
)
_CHARGED = runs.update().where(runs.c.id == sa.bindparam("of"))
_MISSED = (
    sa.select(*ENTRY)
    .select_from(entries.outerjoin(runs, runs.c.id == _e.run))
    .where(
        _e.conversation == sa.bindparam("of"),
        _e.position.between(sa.bindparam("first"), sa.bindparam("last")),
        _e.kind.in_(["customer", "person", "staff"]),
        runs.c.id.is_(None),
    )
    .order_by(_e.position.desc())
    .limit(_MISSED_TOLD)
)


class Outlook(NamedTuple):
    """What would become of a message, were it posted now."""

    known: Entry | None = None
    """The entry that has its id already."""
    for_staff: bool = False
    waiting: int = 0
    """The open entries before it."""


class Posted(NamedTuple):
    conversation: Conversation
    job: Job | None
    """Work for this worker, if no other has the conversation."""
    twin_run: str | None = None
    """Where an entry had the id already: its run, or else an empty string."""


class Turns:
    def __init__(
        self, database: Database, ledger: SqlLedger, leases: Leases, counters: Counters, agent: str
    ) -> None:
        self._database, self._ledger, self._leases = database, ledger, leases
        self._counters, self._agent = counters, agent
        self._opener = Opener(database)
        self._lapsed = (_c.held_until < database.now).label("lapsed")
        self._holder = sa.select(_c.hold, self._lapsed).where(_c.id == sa.bindparam("of"))
        self._take_lease = _SET_LEASE.values(held_until=database.now + LEASE_SECONDS)
        count = sa.select(sa.func.count()).where(_e.conversation == _c.id, IS_OPEN)
        same_id = (_e.conversation == _c.id) & (_e.id == sa.bindparam("entry"))
        self._outlook = (
            sa.select(*CONVERSATION, count.correlate(conversations).scalar_subquery(), *ENTRY)
            .select_from(conversations.outerjoin(entries, same_id))
            .where(_c.key == sa.bindparam("of"))
        )
        self._last_run = (
            sa.select(_e.position, *answers.columns(ledger))
            .join_from(entries, runs, runs.c.id == _e.run)
            .where(_e.conversation == sa.bindparam("of"), _e.kind == "customer")
            .order_by(_e.position.desc())
            .limit(1)
        )

    def outlook(self, user: str | None, name: str, entry_id: str) -> Outlook:
        which = {"of": rows.conversation_key(self._agent, user, name), "entry": entry_id}
        with self._database.reading() as connection:
            if not (row := connection.execute(self._outlook, which).first()):
                return Outlook()
            width = len(CONVERSATION)
            conversation, (waiting, *entry) = Conversation(*row[:width]), row[width:]
            *_, awaits_staff = self._before(connection, conversation)
        known = None if entry[0] is None else Entry(*entry)
        return Outlook(known, conversation.is_with_staff or awaits_staff, waiting)

    def post(
        self,
        to: tuple[str | None, str] | str,
        kind: Kind,
        context: Mapping[str, Any] | None,
        details: dict[str, Any],
        fields: dict[str, Any],
    ) -> Posted | None:
        """Add an open entry to the conversation of this user and name, or else of this id.

        Only the first form creates one. `details` has the `payers` of the entry's run.
        """
        with self._new_lease() as lease, self._database.writing() as connection:
            if isinstance(to, str):
                conversation = change(connection, to, active=time.time())
            else:
                conversation = self._opener.open(connection, (self._agent, *to), fields["text"])
            if conversation is None:
                return None
            this = {"of": conversation.id, "entry": fields["id"]}
            if conversation.position > 1 and (row := connection.execute(_TWIN, this).first()):
                return Posted(conversation, None, row.run or "")
            append(connection, conversation, kind=kind, job=_job(context, details), **fields)
            now, changes = time.time(), {}
            if kind == "customer" and conversation.state == "closed":
                changes = {"state": "assistant", "since": now}
            current = (changes and change(connection, conversation.id, **changes)) or conversation
            return Posted(conversation, self._claim(connection, current, lease))

    def reopen(
        self, run_id: str, context: Mapping[str, Any], details: dict[str, Any]
    ) -> Job | None:
        """Give a message whose turn failed another one."""
        its_message = _e.run == run_id, _e.kind == "customer"
        with self._new_lease() as lease, self._database.writing() as connection:
            found = connection.scalar(sa.select(_e.conversation).where(*its_message))
            if not (conversation := found and change(connection, found, active=time.time())):
                return None
            values = {"job": _job(context, details), "changed": conversation.position}
            connection.execute(entries.update().where(*its_message, _e.job.is_(None)), values)
            connection.execute(entries.update().where(_e.run == run_id).values(problem=None))
            return self._claim(connection, conversation, lease)

    def claim(self, conversation_id: str) -> Job | None:
        """Lease a conversation that no living worker has, if anything in it is open."""
        this = sa.select(*CONVERSATION).where(_c.id == conversation_id).with_for_update()
        with self._new_lease() as lease, self._database.writing() as connection:
            row = connection.execute(this).first()
            return self._claim(connection, Conversation(*row), lease) if row else None

    def finish(self, job: Job, problem: str | None, owner: str | None) -> Job | str | None:
        """Close the entry and charge its run. Returns the next job, or else ends the lease.

        If a guest sent it and the conversation is no longer `owner`'s, this only returns the new
        owner: the entry stays open until what its run left under the guest's id has moved too.
        """
        which = {"of": job.conversation.id, "lease": job.lease}
        with self._database.writing() as connection:
            if not (row := connection.execute(_CHANGE_IF_LEASED, which).first()):
                return None
            conversation = Conversation(*row)
            if owner is not None and conversation.user != owner:
                return conversation.user
            self._charge(connection, str(job.entry.run), job.details["payers"])
            self._close(connection, conversation, job.entry, problem)
            if job.entry.kind == "decision" and job.context is None and not problem:  # by staff
                mark_unseen(connection, conversation.id, conversation.position, job.entry.created)
            return self._next(connection, conversation, job.lease)

    def release(self, job: Job) -> None:
        """Leave the entry open, for another worker."""
        this = _SET_LEASE.where(_c.hold == job.lease)
        with self._database.writing() as connection:
            connection.execute(this, {"of": job.conversation.id, "hold": None})

    def let_go(self, job: Job) -> None:
        """Stop renewing the lease. This never blocks."""
        self._leases.drop(job.lease)

    def ask_to_stop(self, user: str | None, name: str) -> str | None:
        """Mark the entry whose turn it is, and return its run."""
        key = rows.conversation_key(self._agent, user, name)
        with self._database.writing() as connection:
            found = connection.scalar(sa.select(_c.id).where(_c.key == key).with_for_update())
            if first := connection.execute(_FIRST_OPEN, {"of": found}).first():
                connection.execute(_UPDATE_ENTRY, {"of": found, "at": first.position, "stop": True})
        return first.run if first else None

    def survey(self) -> tuple[list[str], set[str]]:
        """The conversations that need a worker, and the runs that are to stop."""
        query = (
            sa.select(_c.id, _c.hold, self._lapsed, _e.run, _e.stop)
            .join_from(entries, conversations)
            .where(IS_OPEN, _c.agent == self._agent)
            .order_by(_e.created)
        )
        with self._database.reading() as connection:
            found = connection.execute(query).all()
        unattended = dict.fromkeys(row.id for row in found if not self._is_attended(row))
        return list(unattended), {row.run for row in found if row.stop}

    def charge(self, run_id: str, payers: Sequence[str]) -> None:
        """Charge a run that is no entry's turn."""
        its_turn = sa.select(_e.id).where(_e.run == run_id, IS_OPEN)
        with self._database.writing() as connection:
            if not connection.scalar(its_turn):
                self._charge(connection, run_id, payers)

    def charge_open(self, connection: sa.Connection, conversation_ids: Sequence[str]) -> None:
        """For conversations that are about to be deleted."""
        query = sa.select(_e.run, _e.job).where(_e.conversation.in_(conversation_ids), IS_OPEN)
        for run_id, job in connection.execute(query).all():
            self._charge(connection, run_id, job["payers"])

    def probe(self) -> None:
        """Write as a message would, and leave nothing. Raises `StoreError`."""
        name = secrets.token_hex(500)
        with self._database.writing() as connection:
            conversation = self._opener.open(connection, (self._agent, None, name), name)
            append(connection, conversation, id="probe", kind="note", text=name)
            connection.execute(conversations.delete().where(_c.id == conversation.id))
            # Rows that stay until the next sweep, as a full disk may still allow a change in place.
            self._counters.add(connection, {secrets.token_hex(500): 0 for _ in range(8)}, 0)

    def _claim(
        self, connection: sa.Connection, conversation: Conversation, lease: list[str]
    ) -> Job | None:
        """The conversation's row is locked. `lease` gets the token, if one is made."""
        this = {"of": conversation.id}
        if conversation.position > 1 and self._is_attended(
            connection.execute(self._holder, this).one()
        ):
            return None
        lease.append(token := self._leases.add(conversation.id))
        if job := self._next(connection, conversation, token):
            connection.execute(self._take_lease, {"of": conversation.id, "hold": token})
        else:
            self._leases.drop(token)
        return job

    def _next(
        self, connection: sa.Connection, conversation: Conversation, lease: str
    ) -> Job | None:
        which = {"of": conversation.id}
        while row := connection.execute(_FIRST_OPEN, which).first():
            entry, (job, stop, status) = Entry(*row[: len(ENTRY)]), row[len(ENTRY) :]
            unfinished, missed = None, []
            if entry.kind == "customer" and status is None:
                last, unfinished, awaits_staff = self._before(connection, conversation)
                # A new run would close the paused one, and staff would never get to decide it.
                for_staff = conversation.is_with_staff or (awaits_staff and not job["withdraws"])
                if for_staff or stop:
                    unread = {"staff_unread": entry.position} if for_staff else {}
                    conversation = change(connection, conversation.id, **unread) or conversation
                    self._close(connection, conversation, entry, None if for_staff else "stopped")
                    continue
                if entry.position > 1:
                    span = {"first": last, "last": entry.position - 1}
                    missed = as_entries(connection.execute(_MISSED, which | span).all()[::-1])
            context = job["context"]
            if job.get("user_is_uuid"):
                context["user"] = UUID(context["user"])
            return Job(lease, conversation, entry, context, job, status, unfinished, missed)
        connection.execute(_SET_LEASE, which | {"hold": None})
        return None

    def _before(
        self, connection: sa.Connection, conversation: Conversation
    ) -> tuple[int, str | None, bool]:
        """The last run's position, its id unless it has ended, and whether it waits for staff."""
        if conversation.position == 1:
            return 0, None, False
        row = connection.execute(self._last_run, {"of": conversation.id}).first()
        if row is None or row.run_status in ("done", "stopped"):
            return row.position if row else 0, None, False
        (answer,) = answers.read(connection, self._ledger, [row[1:]]).values()
        return row.position, answer.id, any(call.approver != "user" for call in answer.pending)

    def _close(
        self, connection: sa.Connection, at: Conversation, entry: Entry, problem: str | None
    ) -> None:
        values = {"job": None, "stop": None, "problem": problem, "changed": at.position}
        connection.execute(_UPDATE_ENTRY, {"of": at.id, "at": entry.position, **values})

    def _charge(self, connection: sa.Connection, run_id: str, payers: Sequence[str]) -> None:
        """The run remembers what has been charged, so that a repeat adds nothing."""
        if not (row := connection.execute(_USAGE, {"of": run_id}).first()):
            return
        tokens, cost = row.total_tokens, float(row.cost or 0)
        if tokens is None:  # the backend did not say
            (run,) = self._ledger.read(
                connection, runs.select().where(runs.c.id == run_id)
            ).values()
            tokens = count_tokens_approximately(run.messages) * run.usage.requests
        more = max(0, cost - (row.charged_cost or 0)), max(0, tokens - (row.charged_tokens or 0))
        if any(more):
            charged = {"of": run_id, "charged_cost": cost, "charged_tokens": tokens}
            connection.execute(_CHARGED, charged)
            self._counters.charge(connection, payers, *more)

    def _is_attended(self, row: Any) -> bool:
        return bool(row.hold) and not row.lapsed and not self._leases.is_abandoned(row.hold)

    @contextmanager
    def _new_lease(self) -> Iterator[list[str]]:
        tokens: list[str] = []
        try:
            yield tokens
        except BaseException:
            for token in tokens:
                self._leases.drop(token)
            raise


def _job(context: Mapping[str, Any] | None, details: dict[str, Any]) -> dict[str, Any]:
    stored, unstored = rows.split_storable(dict(context or {}), [])
    user = (context or {}).get("user")
    return {
        "withdraws": False,
        **details,
        "context": None if context is None else stored,
        "unstored": unstored,
        "sender": None if user is None else str(user),
        "user_is_uuid": isinstance(user, UUID),
    }
