"""Choosing the backend: the platform that is connected, or else the imported copy."""

from importlib import import_module
from typing import Any

import sqlalchemy as sa

from shop import settings
from shop.backend import Backend, LiveBackend
from shop.database import ShopError
from shop.imported import ImportedShop

# Each is a folder beside this file, whose `Shop(url, facts)` is a `LiveBackend`.
PLATFORMS = ("woocommerce",)


def live(platform: str, url: str, facts: dict[str, Any] | None = None) -> LiveBackend:
    if platform not in PLATFORMS:
        raise ShopError(f"There is no connector for {platform!r}, only {', '.join(PLATFORMS)}.")
    shop: LiveBackend = import_module(f"shop.{platform}").Shop(url, facts or {})
    return shop


def backend_of(db: sa.Connection) -> Backend:
    """Use it after the transaction: a slow shop must not hold the database."""
    connection = settings.get(db, "connection")
    return live(**connection) if connection else ImportedShop()
