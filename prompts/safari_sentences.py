"""The safari's set sentences, for the embedded model, which reads Polish but writes it badly."""

from prompts.polish import COURTESIES, ByCode, Record, number, state
from safari import places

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


def answer(calls: list[Record]) -> str | None:
    return state(calls, _BY_TOOL, _BY_CODE)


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


def _unknown_place(call: Record) -> str:
    unknown = [name for name in call["args"].values() if not places.find(name)]
    similar = " lub ".join(places.similar(unknown[0]))
    return f"Nie znam miejsca „{unknown[0]}”." + (f" Czy chodzi o {similar}?" if similar else "")


_BY_TOOL = {"calculate_distance": _distance, "get_weather": _weather}
_BY_CODE: ByCode = {
    "PLACE_NOT_FOUND": _unknown_place,
    "WEATHER_UNAVAILABLE": "Serwis pogodowy nie podał teraz danych.",
}
_OFF_TOPIC = "Tego nie wiem. Mogę podać odległość między dwoma miejscami albo bieżącą pogodę."
SENTENCES = {
    "pl": {
        "results": answer,
        "replies": COURTESIES | {"say_it_is_off_topic": _OFF_TOPIC},
    }
}
