# Model-written conversations, for scoring the embedded model. The weather is made up.
#   callgate safari eval benchmarks/embedded_safari.yaml --model local
results:
  get_weather: '{"conditions": "unknown"}'  # for a model that asks where no test expects it
conversations:
  - ask: Ile km dzieli Kampalę od Kigali?
    contains: [377]
  - turns:
      - ask: Daleko z Nairobi do Masai Mara?
        contains: [187]
      - ask: A do Amboseli?
        contains: [159]
  - ask: Czy w Mombasie jest teraz ciepło?
    results:
      get_weather: '{"location": "Mombasa, Kenya", "temperature_c": 29.5, "conditions": "partly cloudy", "wind_kmh": 18}'
    calls: [{tool: get_weather, arguments: {location: {contains: Mombas}}}]
    contains: [29.5]
  - ask: Hej, dobry wieczór
    calls: []
  - ask: What's the distance between Windhoek and Etosha?
    contains: [420]
  - ask: We land in Arusha tomorrow. How many kilometres is it to Tarangire?
    contains: [91]
  - turns:
      - ask: How far is Chobe from Victoria Falls?
        contains: [166]
      - ask: What's the weather like in Chobe?
        calls: [{tool: get_weather, arguments: {location: {contains: Chobe}}}]
        contains: [33]
    results:
      get_weather: '{"location": "Chobe, Botswana", "temperature_c": 33, "conditions": "thunderstorm", "wind_kmh": 21}'
  - ask: Hello there, nice to meet you.
    calls: []
