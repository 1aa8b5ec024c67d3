"""Which call has claimed a `once_key`. A claim counts unless its call came to nothing."""

import time

import sqlalchemy as sa

from callgate._core.ledger import AlreadyClaimedError, SavedCall, once_prefix
from callgate._store import rows
from callgate._store.database import Database
from callgate._store.tables import calls, claims

_ITS_CALL = (calls.c.run == claims.c.run) & (calls.c.id == claims.c.call)


def claimant(connection: sa.Connection, key: str) -> SavedCall | None:
    query = calls.select().join(claims, _ITS_CALL).where(claims.c.key == key)
    row = connection.execute(query).mappings().first()
    return call if row and (call := rows.saved_call(row)).holds(key, time.time()) else None


def claim(database: Database, connection: sa.Connection, run: int, call: SavedCall) -> None:
    """Raises `AlreadyClaimedError`. The key's row stays locked until the transaction ends."""
    key, ours = str(call.once_key), {"run": run, "call": call.id}
    insert = database.insert(claims).values(key=key, **ours)
    locking = insert.on_conflict_do_update(index_elements=["key"], set_={"key": key})
    if connection.execute(locking.returning(claims.c.run, claims.c.call)).one() != (run, call.id):
        first = claimant(connection, key)
        if first and not call.may_have_acted:  # of two that wait, whichever starts will have it
            return
        if first and first.may_have_acted:
            raise AlreadyClaimedError(key)
        connection.execute(claims.update().where(claims.c.key == key), ours)


def move(database: Database, connection: sa.Connection, guest: str, user: str) -> None:
    """Make a guest's claims the user's, where the user has none of the same."""
    old, new = once_prefix(guest), once_prefix(user)
    theirs = claims.c.key.between(old + "0" * 32, old + "f" * 32)
    for row in connection.execute(claims.select().where(theirs)).mappings().all():
        moved = {**row, "key": new + row["key"].removeprefix(old)}
        connection.execute(database.insert(claims).on_conflict_do_nothing(), moved)
