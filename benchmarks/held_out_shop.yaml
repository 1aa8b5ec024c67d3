# Model-written conversations with the demo shop, as hurried customers type. Nothing was tuned on
# them: once something is, move them to embedded_shop.yaml and write new ones.
#   python benchmarks/embedded_speed.py benchmarks/held_out_shop.yaml
context:
  user: demo@example.com
results:
  hand_off: '{"ticket": 7, "status": "passed to the shop''s staff"}'
conversations:
  - ask: za ile fotel biurowy
    contains: [899]
  - ask: nie dostalam jeszcze zamowienia, sprawdzicie?
    calls: [{tool: [list_orders, get_order_status]}]
    contains: [ORD-123400]
  - turns:
      - ask: czytnik ebookow dostepny?
        contains: [[11, dostępn]]
      - ask: cena?
        contains: [549]
  - ask: jak dlugo idzie paczka od was
    calls: [search_policies]
    contains: [roboczych]
  - ask: laptop do 4 tys, cos macie?
    contains: [3499]
  - ask: ORD-122871 to juz zakonczone?
    contains: [zrealizowan]
  - ask: prosze skasowac ord-123456, kliknalem dwa razy
    calls: [{tool: cancel_order, arguments: {order_id: [ORD-123456, ord-123456]}}]
  - ask: polacz mnie z pracownikiem sklepu
    calls: [hand_off]
  - ask: witam serdecznie
    calls: []
    contains: [pomóc]
  - ask: co drozsze, mikrofon czy kamera internetowa
    contains: [279, 189]
  - ask: kto placi za odeslanie towaru
    calls: [search_policies]
    contains: [bezpłatne]
  - turns:
      - ask: macie cos przecenionego
        contains: [119, 99]
      - ask: dobra, dzieki za info
        calls: []
        omits: [w czym]
  - ask: szukam hulajnogi elektrycznej
    contains: [[nie ma, nie znal]]
  - ask: ile litrow ma ten plecak
    contains: [20]
  - ask: chcialbym zrobic zwrot ORD-123400, nie leza mi
    calls: [{tool: request_return, arguments: {order_id: ORD-123400}}]

  - ask: which courier has ORD-123400
    contains: [InPost]
  - ask: led lamp how much
    contains: [99]
  - ask: total for 2 wall chargers?
    contains: [178]
  - turns:
      - ask: what laptops u have
        contains: [3499, 4799]
      - ask: is the big one in stock
        contains: [[2, in stock, available]]
  - ask: has my stuff shipped yet
    calls: [{tool: [list_orders, get_order_status]}]
    contains: [ORD-123400]
  - ask: do u ship to france
    calls: [search_policies]
    contains: [49]
  - ask: dont want ORD-123456 anymore, call it off
    calls: [{tool: cancel_order, arguments: {order_id: ORD-123456}}]
  - ask: stop, let me talk to support staff
    calls: [hand_off]
  - turns:
      - ask: got a projector?
        contains: [[1899, in stock, available]]
      - ask: nice, thank u
        calls: []
        omits: [hello]
  - ask: price of the gamepad and the backpack
    contains: [219, 159]
  - ask: need an ssd, 350 tops
    contains: [329]
  - ask: how many hdmi cables in stock, need loads
    contains: [80]
  - ask: what r ur opening hours
    calls: [search_policies]
    contains: [[17, 5]]
  - ask: r the headphones bluetooth
    contains: [bluetooth]
  - ask: status of ORD-123777 pls
    omits: [chair, 1798]
