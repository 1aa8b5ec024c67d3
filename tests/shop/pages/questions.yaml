# Model-written, like the pages beside it, before the search was. Question: the section that answers it.
pl:
  Ile kosztuje wysyłka?: Koszty dostawy
  Od jakiej kwoty jest darmowa przesyłka?: Koszty dostawy
  po ile paczkomat: Koszty dostawy
  Jak długo będę czekać na paczkę?: Czas realizacji
  Czy jak zamówię dziś, to dojdzie jutro?: Czas realizacji
  Wysyłacie do Niemiec?: Wysyłka zagraniczna
  Czy mogę sam odebrać zakupy?: Odbiór osobisty
  Jak sprawdzić, gdzie jest moja paczka?: Śledzenie przesyłki
  Ile mam czasu na zwrot?: Odstąpienie od umowy
  Rozmyśliłam się, czy mogę oddać sukienkę?: Odstąpienie od umowy
  Kto płaci za przesyłkę zwrotną?: Jak odesłać towar
  Kiedy dostanę pieniądze z powrotem?: Zwrot należności
  Buty są za małe, da się zamienić na większe?: Wymiana
  Czego nie można zwrócić?: Wyjątki
  Zegarek zepsuł się po miesiącu, co robić?: Reklamacje
  czy moge zaplacic przy odbiorze: Formy płatności
  Potrzebuję rachunku na firmę: Faktury
  Gdzie wpisać kupon zniżkowy?: Kody rabatowe
  W jakich godzinach można do was dzwonić?: Kontakt
  Jak skasować moje konto i dane?: Dane osobowe
en:
  How much is delivery?: Rates
  Do you offer free shipping?: Rates
  How long will my order take to arrive?: Dispatch and transit
  When do you ship?: Dispatch and transit
  Can you deliver to France?: International orders
  Will I have to pay customs?: International orders
  How do I track my package?: Following your parcel
  The box came crushed: Lost or damaged parcels
  What is the return window?: Changed your mind?
  I don't like it, can I give it back?: Changed your mind?
  Are returns free?: Return postage
  When will I get my money back?: Refunds
  The jumper is too big, can I swap it?: Exchanges
  Is there anything I can't return?: Exclusions
  My lamp stopped working after six months: Guarantee
  Do you accept credit cards?: WAYS TO PAY
  I need a receipt for my company: VAT INVOICES
  I typed the wrong address: AMENDING AN ORDER
  What's your phone number?: GET IN TOUCH
  Do you share my details with anyone?: PRIVACY
# No page answers these.
unanswered:
  pl:
    - Jaka będzie jutro pogoda?
    - Ile kosztuje klawiatura?
    - Czy szukacie pracowników?
    - Macie program lojalnościowy?
    - Czy pakujecie na prezent?
    - Jak prać wełniany sweter?
  en:
    - Who won the football last night?
    - How much is the blue lamp?
    - Are you hiring?
    - Do you have a loyalty scheme?
    - Is the leather vegan?
    - How long is the sofa?
