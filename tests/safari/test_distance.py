import csv
from pathlib import Path

import pytest

import safari
from callgate import ToolError
from tools.safari import calculate_distance


def distance(start, end="Nairobi"):
    return calculate_distance.invoke({"from_loc": start, "to_loc": end})


@pytest.mark.parametrize(
    ("start", "end", "km"),
    [("Nairobi", "Mombasa", 441), ("JNB", "CPT", 1271), ("Nairobi", "Nairobi", 0)],
)
def test_distance_is_the_great_circle_either_way(start, end, km):
    assert distance(start, end)["distance_km"] == pytest.approx(km, abs=2)
    assert distance(end, start)["distance_km"] == distance(start, end)["distance_km"]


def test_every_name_in_the_table_finds_its_own_place():
    table = Path(safari.__file__).with_name("places.csv").read_text(encoding="utf-8")
    for row in csv.DictReader(table.splitlines()):
        for name in filter(None, [row["name"], *row["other names"].split("|")]):
            assert distance(name)["from"] == row["name"]


@pytest.mark.parametrize(
    ("typed", "place"),
    [
        ("z Aruszy", "Arusha"),
        ("Arushy", "Arusha"),
        ("Mombasie", "Mombasa"),
        ("w Kapsztadzie", "Cape Town"),
        ("Kapsztadu", "Cape Town"),
        ("Lusace", "Lusaka"),
        ("na Zanzibarze", "Zanzibar"),
        ("Masai Mary", "Masai Mara"),
        ("Pretorii", "Pretoria"),
        ("Johannesburgiem", "Johannesburg"),
        ("Addis Abebie", "Addis Ababa"),
        ("kilimandzaro", "Kilimanjaro"),
        ("Mt. Kilimanjaro", "Kilimanjaro"),
        ("Wodospadów Wiktorii", "Victoria Falls"),
        ("nad Jeziorem Wiktorii", "Lake Victoria"),
        ("Parku Narodowego Krugera", "Kruger National Park"),
        ("krateru Ngorongoro", "Ngorongoro"),
        ("Delty Okawango", "Okavango Delta"),
        ("Górze Stołowej", "Table Mountain"),
        ("Tsavo Wschodniego", "Tsavo East"),
        ("the Serengeti National Park", "Serengeti"),
        ("Lake Nakuru National Park", "Lake Nakuru"),
        ("Nakuru", "Nakuru"),
        ("Park Narodowy Nairobi", "Nairobi National Park"),
        ("lotniska w Nairobi", "Jomo Kenyatta Airport"),
        ("Kilimanjaro International Airport (JRO)", "Kilimanjaro Airport"),
        ("  NAIROBI, Kenya ", "Nairobi"),
        ("Arusha w Tanzanii", "Arusha"),
        ("Serengetti", "Serengeti"),
        ("Niarobi", "Nairobi"),
        ("Mombassa", "Mombasa"),
        ("dar-es-salam", "Dar es Salaam"),
        ("Capetown", "Cape Town"),
    ],
)
def test_a_place_is_found_as_travellers_type_it(typed, place):
    assert distance(typed)["from"] == place


@pytest.mark.parametrize(
    "typed",
    [
        *("Warszawa", "Atlantis", "Durham", "Lima", "Malaga", "Moskwa", "Nampula", "Kair"),
        *("Kenya", "Malawi", "Zambia", "Tanzania", "Serengeti Airport", "park", "???", "東京"),
    ],
)
def test_another_place_is_never_taken_for_a_known_one(typed):
    with pytest.raises(ToolError, match="not found"):
        distance(typed)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("Tsavo", ["Tsavo East", "Tsavo West"]), ("Victoria", ["Lake Victoria", "Victoria Falls"])],
)
def test_an_ambiguous_name_gets_the_choices(typed, offered):
    with pytest.raises(ToolError) as raised:
        distance(typed)
    assert all(name in str(raised.value) for name in offered)
