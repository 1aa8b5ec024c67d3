"""The safari's Polish, for the embedded model, which reads the language but writes it badly."""

from prompts.polish import COURTESIES, Record, number, tell

_SKY = {
    "clear sky": "Niebo jest bezchmurne.",
    "mostly clear": "Niebo jest prawie bezchmurne.",
    "partly cloudy": "Niebo jest częściowo zachmurzone.",
    "overcast": "Jest pochmurno.",
    "fog": "Jest mgła.",
    "drizzle": "Pada mżawka.",
    "freezing rain": "Pada marznący deszcz.",
    "light rain": "Pada słaby deszcz.",
    "rain": "Pada deszcz.",
    "heavy rain": "Pada ulewny deszcz.",
    "snow": "Pada śnieg.",
    "rain showers": "Przelotnie pada deszcz.",
    "thunderstorm": "Jest burza.",
    "thunderstorm with hail": "Jest burza z gradem.",
}


def answer(question: str, calls: list[Record]) -> str | None:
    return tell(calls, {"calculate_distance": _distance, "get_weather": _weather}, _error)


def _distance(result: Record) -> str:
    return f"Trasa {result['from']} – {result['to']} ma w linii prostej {result['distance_km']} km."


def _weather(result: Record) -> str:
    said = [f"W miejscu {result['location']} jest teraz {number(result['temperature_c'])} °C."]
    if result.get("conditions") in _SKY:
        said.append(_SKY[result["conditions"]])
    if "wind_kmh" in result:
        said.append(f"Wiatr wieje z prędkością {number(result['wind_kmh'])} km/h.")
    if "source" in result:
        said.append(f"Źródło: {result['source']}")
    return " ".join(said)


def _error(call: Record) -> str | None:
    message = call["result"]["error"]
    if message.startswith("Place not found: "):
        place = message.removeprefix("Place not found: ").partition(". ")[0]
        similar = message.partition("Did you mean ")[2].replace(" or ", " lub ")
        return f"Nie znam miejsca „{place}”." + (f" Czy chodzi o {similar}" if similar else "")
    return "Serwis pogodowy nie podał teraz danych." if "weather service" in message else None


_OFF_TOPIC = "Tego nie wiem. Mogę podać odległość między dwoma miejscami albo bieżącą pogodę."
SENTENCES = {
    "pl": {
        "results": answer,
        "replies": COURTESIES | {"say_it_is_off_topic": _OFF_TOPIC},
    }
}
