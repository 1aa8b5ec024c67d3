"""The accounts of one agent's staff."""

import time

import sqlalchemy as sa

from callgate._store.database import Database
from callgate._store.record import Member
from callgate._store.tables import conversations, members

_m = members.c


class Members:
    def __init__(self, database: Database, agent: str) -> None:
        self._database, self._agent = database, agent

    def all(self) -> dict[str, Member]:
        """By name, with those who were removed."""
        query = sa.select(_m.name, _m.role, _m.removed).where(_m.agent == self._agent)
        with self._database.reading() as connection:
            return {row.name: Member(*row) for row in connection.execute(query.order_by(_m.name))}

    def add(self, name: str, role: str) -> None:
        with self._database.writing() as connection:
            self._set(connection, name, role=role)

    def remove(self, name: str) -> None:
        """Also a name that has only tokens. The customers that they had wait for someone else."""
        c, now = conversations.c, time.time()
        theirs = conversations.update().where(c.agent == self._agent, c.assignee == name)
        released = theirs.values(assignee=None, position=c.position + 1)
        with self._database.writing() as connection:
            self._set(connection, name, role=None, removed=now)
            connection.execute(
                released.where(c.state == "staff").values(state="waiting", since=now)
            )
            connection.execute(released)

    def _set(self, connection: sa.Connection, name: str, **values: object) -> None:
        new = self._database.insert(members).values(agent=self._agent, name=name, **values)
        connection.execute(
            new.on_conflict_do_update(index_elements=[_m.agent, _m.name], set_=values)
        )
