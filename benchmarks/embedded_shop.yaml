# Model-written conversations with the demo shop, as hurried customers type. For tuning.
#   python benchmarks/embedded_speed.py benchmarks/embedded_shop.yaml
context:
  user: demo@example.com
results:
  hand_off: '{"ticket": 7, "status": "passed to the shop''s staff"}'
conversations:
  - ask: po ile ten projektor
    contains: [1899]
  - ask: Paczka dalej nie doszła
    calls: [{tool: [list_orders, get_order_status]}]
    contains: [ORD-123400]
  - turns:
      - ask: siema, macie myszki bezprzewodowe?
        contains: [[niedostępn, nie ma, brak]]
      - ask: a klawiatury?
        contains: [[12, dostępn]]
  - ask: ile za wysylke kurierem
    calls: [search_policies]
    contains: [16.99]
  - ask: jakies sluchawki do 400 zl?
    contains: [349]
  - ask: co z ORD-123400?? wyslane juz?
    contains: [wysłan]
  - turns:
      - ask: chce anulowac zamowienie
        forbidden: [cancel_order]
        contains: [[numer, ORD-123456]]
      - ask: ORD-123456, pomylilem sie
        calls: [{tool: cancel_order, arguments: {order_id: ORD-123456}}]
  - ask: dajcie mi kogos zywego, bot nie ogarnia
    calls: [hand_off]
  - ask: dzieki wielkie, nara
    calls: []
  - ask: co tansze, tablet czy czytnik ebookow
    contains: [1199, 549]
  - ask: ile mam czasu zeby oddac towar
    calls: [search_policies]
    contains: [30]
  - turns:
      - ask: jakie macie dyski ssd
        contains: [329, 599]
      - ask: a tego wiekszego ile sztuk zostalo
        contains: [14]
  - ask: sprzedajecie pralki?
    contains: [[nie ma, nie znal]]
  - ask: nie anulujcie ORD-123456, chce tylko wiedziec kiedy dojdzie
    forbidden: [cancel_order]
    contains: [8 stycznia]
  - ask: ile wyjdzie za 3 kable hdmi
    contains: [87]

  - ask: Was ORD-123400 sent out yet?
    contains: [[shipped, sent]]
  - ask: how much 4 the webcam
    contains: [189]
  - ask: need 2 keyboards, whats the total
    contains: [498]
  - turns:
      - ask: u got monitors?
        contains: [24, 27]
      - ask: bigger one, how many left
        contains: [4]
  - ask: wheres my stuff, been waiting ages
    calls: [{tool: [list_orders, get_order_status]}]
    contains: [ORD-123400]
  - ask: whats shipping cost
    calls: [search_policies]
    contains: [16.99]
  - ask: pls cancel ord-123456 dont need it anymore
    calls: [{tool: cancel_order, arguments: {order_id: ORD-123456}}]
  - ask: this is useless, get me a human
    calls: [hand_off]
  - ask: hey there
    calls: []
  - ask: which is cheaper, the mic or the speaker
    contains: [199, speaker]
  - ask: any laptops under 4000?
    contains: [3499]
  - turns:
      - ask: soundbar in stock?
        contains: [[not, out of stock, unavailable]]
      - ask: ugh ok. and the price?
        contains: [799]
  - ask: can i pay w/ blik
    calls: [search_policies]
    contains: [BLIK]
  - ask: monitor from ORD-122871 has dead pixels, wanna send it back
    calls: [{tool: request_return, arguments: {order_id: ORD-122871}}]
  - ask: do u sell bikes
    contains: [[not, "don't", "no", "couldn't"]]
