"""What the shop's database remembers besides its data. No key or password goes in."""

from typing import Any

import sqlalchemy as sa

from shop.schema import settings


def get(db: sa.Connection, name: str) -> Any:
    return db.scalar(sa.select(settings.c.value).where(settings.c.name == name))


def put(db: sa.Connection, name: str, value: object) -> None:
    """`None` deletes."""
    db.execute(settings.delete().where(settings.c.name == name))
    if value is not None:
        db.execute(settings.insert().values(name=name, value=value))
