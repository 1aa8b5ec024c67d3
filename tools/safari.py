"""The safari assistant's tools. Both only read public data."""

from typing import Annotated, Any

from langchain_core.tools import tool
from pydantic import Field

from callgate import ToolError, policy
from safari import open_meteo, places

__all__ = ["calculate_distance", "get_weather"]

PlaceName = Annotated[str, Field(min_length=1, max_length=100)]


@policy(read_only=True)
@tool
def calculate_distance(
    from_loc: Annotated[PlaceName, Field(description="The starting place, e.g. Arusha.")],
    to_loc: Annotated[PlaceName, Field(description="The destination, e.g. Masai Mara.")],
) -> dict[str, Any]:
    """Get the straight-line distance in km between two parks, towns or airports in Africa.

    Use it when asked how far one place is from another. Do not use it for weather or travel time.
    """
    start, end = _known(from_loc), _known(to_loc)
    return {
        "from": start.name,
        "to": end.name,
        "distance_km": round(places.distance_km(start, end)),
        "measured": "in a straight line",
    }


@policy(read_only=True)
@tool
def get_weather(
    location: Annotated[PlaceName, Field(description="A park or town, e.g. Amboseli.")],
) -> dict[str, Any]:
    """Get the current weather in one place: temperature, sky and wind.

    Use it when asked about the weather now. Do not use it for distances or for other dates.
    """
    place = places.find(location) or open_meteo.search(location)
    if place is None:
        raise _not_found(location)
    return {
        "location": ", ".join(filter(None, [place.name, place.country])),
        **open_meteo.current_weather(place),
        "source": open_meteo.CREDIT,
    }


def _known(name: str) -> places.Place:
    if place := places.find(name):
        return place
    raise _not_found(name, "Only main places of East and Southern Africa are known.")


def _not_found(name: str, otherwise: str = "Check the spelling.") -> ToolError:
    similar = places.similar(name)
    hint = f"Did you mean {' or '.join(similar)}?" if similar else otherwise
    return ToolError(f"Place not found: {name}. {hint}", code="PLACE_NOT_FOUND")
