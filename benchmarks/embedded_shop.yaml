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
    calls: [{tool: cancel_order, arguments: {order_id: [ORD-123456, ord-123456]}}]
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

  - ask: ile stoi u was drukarka
    contains: [649]
  - ask: halo gdzie moja przesylka
    calls: [{tool: [list_orders, get_order_status]}]
    contains: [ORD-123400]
  - turns:
      - ask: powerbank jest od reki?
        contains: [[17, dostępn]]
      - ask: a za ile
        contains: [119]
  - ask: da sie placic przy odbiorze?
    calls: [search_policies]
    contains: [pobraniem]
  - ask: szukam monitora tak do tysiaka
    contains: [699]
  - ask: kiedy bedzie u mnie ord-123456
    contains: [8 stycznia]
  - ask: rezygnuje z ORD-123456, znalazlem taniej
    calls: [{tool: cancel_order, arguments: {order_id: ORD-123456}}]
  - ask: chce gadac z konsultantem
    calls: [hand_off]
  - ask: dobry wieczor
    calls: []
  - ask: cena routera i plecaka poprosze
    contains: [299, 159]
  - ask: od jakiej kwoty darmowa dostawa
    calls: [search_policies]
    contains: [300]
  - turns:
      - ask: pokaz laptopy
        contains: [3499, 4799]
      - ask: ten mniejszy jest na stanie?
        contains: [5]
  - ask: macie ekspres do kawy?
    contains: [[nie ma, nie znal]]
  - turns:
      - ask: co ostatnio u was zamawialem
        contains: [ORD-123456]
      - ask: ok dzięki
        calls: []
  - ask: monitor z ORD-122871 mi nie pasuje, chcę go zwrócić
    calls: [{tool: request_return, arguments: {order_id: ORD-122871}}]

  - ask: eta on ORD-123456?
    contains: [[2027-01-08, January 8, 8 January, 8th, Jan 8]]
  - ask: gamepad price pls
    contains: [219]
  - ask: what would 4 flash drives set me back
    contains: [156]
  - turns:
      - ask: looking for a cable
        contains: [HDMI, USB]
      - ask: the usb one, how much
        contains: [24.99]
  - ask: what did i order last time
    calls: [list_orders]
    contains: [[ORD-123456, keyboard]]
  - ask: how long do i have to return smth
    calls: [search_policies]
    contains: [30]
  - turns:
      - ask: i wanna cancel an order
        forbidden: [cancel_order]
        contains: [[number, order id, ORD-123456]]
      - ask: its ORD-123456, ordered the wrong thing
        calls: [{tool: cancel_order, arguments: {order_id: ORD-123456}}]
  - ask: can someone from ur team call me, got charged twice
    calls: [hand_off]
  - ask: thx thats all
    calls: []
  - ask: is the scanner more expensive than the printer
    contains: [529, 649]
  - ask: got any speakers for less than 250
    contains: [199]
  - turns:
      - ask: how many office chairs u got
        contains: [3]
      - ask: and standing desks?
        contains: [[0, not, out of stock, unavailable, "don't"]]
  - ask: is delivery free if i spend enough
    calls: [search_policies]
    contains: [300]
  - ask: dont cancel anything, just tell me whats in ORD-123400
    forbidden: [cancel_order]
    contains: [[headphones, słuchawki]]
  - ask: whats up with ORD-999111
    contains: [[not found, find, "doesn't", does not, "no order"]]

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

  - ask: mam już 2 klawiatury, ile kosztuje jedna?
    contains: [249]
    omits: [498]
