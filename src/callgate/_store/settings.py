"""What an agent's owner has set from the console."""

from typing import Any

import sqlalchemy as sa

from callgate._store.database import Database
from callgate._store.tables import settings


class Settings:
    def __init__(self, database: Database, agent: str) -> None:
        self._database, self._agent = database, agent

    def get(self, name: str) -> Any:
        this = settings.c.agent == self._agent, settings.c.name == name
        with self._database.reading() as connection:
            return connection.scalar(sa.select(settings.c.value).where(*this))

    def set(self, name: str, value: Any) -> None:
        new = self._database.insert(settings).values(agent=self._agent, name=name, value=value)
        upsert = new.on_conflict_do_update(
            index_elements=[settings.c.agent, settings.c.name], set_={"value": new.excluded.value}
        )
        with self._database.writing() as connection:
            connection.execute(upsert)
