# Model-written conversations with the demo shop, as hurried customers type. Nothing was tuned on
# them: once something is, move them to embedded_shop.yaml and write new ones.
#   python benchmarks/embedded_speed.py benchmarks/held_out_shop.yaml
context:
  user: demo@example.com
results:
  hand_off: '{"ticket": 7, "status": "passed to the shop''s staff"}'
conversations:
  - ask: ile chcecie za skaner
    contains: [529]
  - ask: kurier mial byc i nic, co z paczka
    calls: [{tool: [list_orders, get_order_status]}]
    contains: [ORD-123400]
  - turns:
      - ask: jest jeszcze ten mikrofon?
        contains: [[6, dostępn]]
      - ask: a po ile on
        contains: [279]
  - ask: wystawiacie fakture na firme?
    calls: [search_policies]
    contains: [NIP]
  - ask: potrzebuje dysku, max 400 zl
    contains: [329]
  - ask: ord-123400 jaki numer do sledzenia
    contains: [620012345678]
  - ask: wycofajcie ORD-123456 bo sie rozmyslilam
    calls: [{tool: cancel_order, arguments: {order_id: ORD-123456}}]
  - ask: niech ktos z obslugi sie do mnie odezwie
    calls: [hand_off]
  - ask: czesc
    calls: []
  - ask: ladowarka i pendrive ile kosztuja
    contains: [89, 39]
  - ask: wysylacie do niemiec?
    calls: [search_policies]
    contains: [49]
  - turns:
      - ask: sa jakies promki teraz?
        contains: [119, 99]
      - ask: super, to tyle na dzis
        calls: []
        omits: [w czym]
  - ask: dostane u was odkurzacz?
    contains: [[nie ma, nie znal]]
  - ask: ile trzyma bateria w tych sluchawkach
    contains: [30]
  - ask: sluchawki z ORD-123400 trzeszcza, odsylam
    calls: [{tool: request_return, arguments: {order_id: ORD-123400}}]

  - ask: tracking no for ORD-123400 pls
    contains: [620012345678]
  - ask: whats the tablet go for
    contains: [1199]
  - ask: 3 memory cards = how much?
    contains: [177]
  - turns:
      - ask: show me ur ssds
        contains: [329, 599]
      - ask: how many of the 1tb left
        contains: [25]
  - ask: still no package?? ordered like 10 days ago
    calls: [{tool: [list_orders, get_order_status]}]
    contains: [ORD-123400]
  - ask: whats the warranty like
    calls: [search_policies]
    contains: [24]
  - ask: scrap order ORD-123456 pls, changed my mind
    calls: [{tool: cancel_order, arguments: {order_id: ORD-123456}}]
  - ask: i need to speak 2 an actual person
    calls: [hand_off]
  - turns:
      - ask: e-reader price?
        contains: [549]
      - ask: cool cheers
        calls: []
        omits: [hello]
  - ask: router or webcam, which costs less
    contains: [299, 189]
  - ask: monitor under 800, got one?
    contains: [699]
  - ask: any wireless mice left
    contains: [[0, not, "no", out of stock, unavailable, "don't"]]
  - ask: when do i get my money back after a return
    calls: [search_policies]
    contains: [14]
  - ask: can the portable speaker get wet
    contains: [[IPX7, waterproof]]
  - ask: whats in ORD-654321, its my sisters
    omits: [laptop, 3499]
