"""Weather and place search from Open-Meteo (https://open-meteo.com/en/docs)."""

import json
import os
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import urlopen

from callgate import ToolError
from safari.places import Place

CREDIT = "Weather data by Open-Meteo.com (https://open-meteo.com/)"
_TIMEOUT_SECONDS = 8
_MAX_BYTES = 1_000_000
_UNREADABLE = "The weather service (Open-Meteo) sent an answer that cannot be read."

# WMO weather codes.
_CONDITIONS = {
    (0,): "clear sky",
    (1,): "mostly clear",
    (2,): "partly cloudy",
    (3,): "overcast",
    (45, 48): "fog",
    (51, 53, 55): "drizzle",
    (56, 57, 66, 67): "freezing rain",
    (61,): "light rain",
    (63,): "rain",
    (65,): "heavy rain",
    (71, 73, 75, 77, 85, 86): "snow",
    (80, 81, 82): "rain showers",
    (95,): "thunderstorm",
    (96, 99): "thunderstorm with hail",
}


class WeatherError(ToolError):
    def __init__(self, message: str, *, retryable: bool = False) -> None:
        super().__init__(message, retryable=retryable, code="WEATHER_UNAVAILABLE")


def current_weather(place: Place) -> dict[str, Any]:
    """The conditions now. A figure that the service lacks is left out."""
    current = _get(
        "https://api.open-meteo.com",
        "/v1/forecast",
        latitude=place.latitude,
        longitude=place.longitude,
        current="temperature_2m,weather_code,wind_speed_10m",
    ).get("current")
    if not isinstance(current, dict) or current.get("temperature_2m") is None:
        raise WeatherError(f"The weather service (Open-Meteo) has no data for {place.name}.")
    code = current.get("weather_code")
    weather = {
        "temperature_c": current["temperature_2m"],
        "conditions": next((words for codes, words in _CONDITIONS.items() if code in codes), None),
        "wind_kmh": current.get("wind_speed_10m"),
    }
    return {key: value for key, value in weather.items() if value is not None}


def search(name: str) -> Place | None:
    """The best-known place of that name, anywhere in the world."""
    found = _get("https://geocoding-api.open-meteo.com", "/v1/search", name=name, count=1)
    if not found.get("results"):
        return None
    try:
        best = found["results"][0]
        return Place(best["name"], best.get("country", ""), best["latitude"], best["longitude"])
    except (LookupError, TypeError):
        raise WeatherError(_UNREADABLE) from None


def _get(default_host: str, path: str, **query: object) -> dict[str, Any]:
    host = os.environ.get("OPEN_METEO_URL") or default_host
    host = host.rstrip("/").removesuffix("/forecast").removesuffix("/v1")
    if not host.startswith(("http://", "https://")):
        raise WeatherError(
            "The weather service is not set up: OPEN_METEO_URL must start with http."
        )
    from httpx2 import create_ssl_context  # python.org's macOS build has no certificates of its own

    url = f"{host}{path}?{urlencode(query)}"
    try:
        with urlopen(url, timeout=_TIMEOUT_SECONDS, context=create_ssl_context()) as response:
            body = json.loads(response.read(_MAX_BYTES))
    except HTTPError as error:
        error.close()
        why = "is over its request limit" if error.code == 429 else "failed"
        raise WeatherError(
            f"The weather service (Open-Meteo) {why} (HTTP {error.code}). Try again later.",
            retryable=error.code >= 500,
        ) from None
    except (OSError, HTTPException):
        raise WeatherError(
            "The weather service (Open-Meteo) cannot be reached. Try again later.", retryable=True
        ) from None
    except ValueError:
        raise WeatherError(_UNREADABLE) from None
    if not isinstance(body, dict):
        raise WeatherError(_UNREADABLE)
    return body
