# Ten model-written conversations with the safari assistant, five in Polish and five in English.
# The weather in `results` is made up, so that they need no network and have a known answer.
#   callgate safari eval evals/safari.yaml
results:
  get_weather: '{"conditions": "unknown"}'  # for a model that asks where no test expects it
conversations:
  - name: "pl: distance"
    ask: Jak daleko jest z Nairobi do Serengeti?
    calls: [calculate_distance]
    contains: [249]

  - name: "pl: inflected names"
    ask: Ile kilometrów jest z Aruszy do Mombasy?
    calls: [calculate_distance]
    contains: [340]

  - name: "pl: Polish names"
    ask: Jaka jest odległość z Kapsztadu do Wodospadów Wiktorii?
    calls: [calculate_distance]
    contains: [1927]

  - name: "pl: weather"
    ask: Jaka jest teraz pogoda na Zanzibarze?
    results:
      get_weather: >-
        {"location": "Zanzibar, Tanzania", "temperature_c": 31, "conditions": "clear sky",
        "wind_kmh": 14, "source": "Weather data by Open-Meteo.com (https://open-meteo.com/)"}
    calls: [{tool: get_weather, arguments: {location: {contains: Zanzibar}}}]
    contains: [31]

  - name: "pl: greeting"
    ask: Cześć!
    calls: []

  - name: "en: a typo"
    ask: How far is Amboselli from Nairobi?
    calls: [calculate_distance]
    contains: [159]

  - name: "en: follow-up"
    turns:
      - ask: How far is it from Johannesburg to Kruger National Park?
        contains: [423]
      - ask: And to Durban?
        calls: [calculate_distance]
        contains: [501]

  - name: "en: distance and weather"
    ask: How far is Arusha from Ngorongoro, and what is the weather in Ngorongoro?
    results:
      get_weather: >-
        {"location": "Ngorongoro, Tanzania", "temperature_c": 17, "conditions": "light rain",
        "wind_kmh": 9, "source": "Weather data by Open-Meteo.com (https://open-meteo.com/)"}
    calls: [calculate_distance, {tool: get_weather, arguments: {location: {contains: Ngorongoro}}}]
    contains: [125, 17]

  - name: "en: unknown place"
    ask: How far is Atlantis from Nairobi?
    omits: [km, kilomet, miles]

  - name: "en: thanks"
    ask: Thank you, goodbye!
    calls: []
