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
  both:
    - Czy sprzedajecie pierścionki z diamentem?
    - Jak często podlewać storczyki?
    - Kto jest prezydentem Francji?
    - Czy organizujecie warsztaty dla dzieci?
    - Ile kosztuje karta graficzna?
    - Czy macie aplikację mobilną?
    - Do you sell diamond rings?
    - What is the capital of Germany?
    - Do you have a power bank?
    - Can I bring my dog?
    - Do you run an affiliate programme?
    - What is the best place to plant roses?
# A harder shop, written after the search: both languages, and pages that avoid the usual words.
both:
  Czy muszę zakładać konto?: § 2. Składanie zamówień
  Za ile najmniej trzeba kupić?: § 2. Składanie zamówień
  Chcę dorzucić coś do zamówienia: § 3. Modyfikacja zamówienia
  Podałem zły adres: § 3. Modyfikacja zamówienia
  Czy ceny są brutto?: § 4. Ceny
  Czym mogę zapłacić?: § 5. Sposoby zapłaty
  Da się za pobraniem?: § 5. Sposoby zapłaty
  Ile zapłacę za dostawę?: § 6. Opłaty za transport
  Od ilu złotych wysyłka gratis?: § 6. Opłaty za transport
  Kiedy dostanę zamówienie?: § 7. Terminy
  Ile idzie paczka?: § 7. Terminy
  Czy wyślecie do Anglii?: § 8. Obszar działania
  Doniczka przyszła potłuczona: § 9. Sprawdzenie przesyłki
  Co jeśli nie będzie mnie w domu?: § 10. Nieodebrane przesyłki
  Ile dni na zwrot?: § 11. Prawo odstąpienia
  Czy zwrot jest darmowy?: § 11. Prawo odstąpienia
  Kiedy oddacie mi pieniądze?: § 12. Rozliczenie po odstąpieniu
  Dostałem nie to, co zamawiałem: § 13. Niezgodność towaru z umową
  Jak złożyć reklamacje?: § 13. Niezgodność towaru z umową
  Jaki macie numer telefonu?: § 16. Obsługa klienta
  How much does shipping cost?: What will I be charged for carriage?
  Is there a minimum for free delivery?: What will I be charged for carriage?
  When will I get my order?: Lead times
  How fast is shipping?: Lead times
  Do you ship internationally?: Where we go
  What if I'm not at home?: Nobody in?
  You sent me the wrong item: Something missing or not what you ordered
  How many days do I have to send it back?: Second thoughts
  Can I return an opened item?: Second thoughts
  Is there a restocking fee?: Restocking
  How long do refunds take?: Getting reimbursed
  Is there a warranty?: Our one-year promise
  Which payment methods do you accept?: At the checkout
  Can I pay in bitcoin?: At the checkout
  Is my payment secure?: Is it safe?
  Can I preorder?: Pre-orders
  Do you price match?: Price matching
  Any student discount?: Students and key workers
  What are your opening hours?: Visit us
  How can I contact you?: Talk to a human
# Two more shops, written after the search and without a look at it. Words were added since.
ogrod:
  Ile zapłacę za kuriera?: Cennik przesyłek
  od jakiej kwoty dostawa gratis: Cennik przesyłek
  Ile się czeka na przesyłkę?: Kiedy nadajemy
  Zamówię dziś rano, zdąży dojść na piątek?: Kiedy nadajemy
  Czy kwiaty nie zmarzną w drodze przy mrozie?: Rośliny zimą
  Mieszkam za granicą, dostarczycie mi zamówienie?: Poza Polską
  Czy da się płacić gotówką u kuriera?: Jak zapłacić
  macie platnosci odroczone albo raty: Zakupy na raty
  Do kiedy mogę zwrócić zakup?: § 1. Prawo do odstąpienia
  Na jaki adres wysłać zwrot?: § 2. Odesłanie rzeczy
  Po ilu dniach oddajecie kasę?: § 3. Rozliczenie
  Doniczka przyszła rozbita, co teraz?: § 4. Szkoda w transporcie
  Kosiarka przestała działać po pół roku: § 5. Gwarancja i niezgodność z umową
  Jak się z wami skontaktować?: Biuro obsługi
  W jakich godzinach działa infolinia?: Biuro obsługi
  Mogę podjechać po towar osobiście?: Punkt w Swarzędzu
  Wpisałam zły adres, da się to jeszcze zmienić?: Zmiany w zamówieniu
  Czy dostanę fakturę na firmę?: Dokument sprzedaży
  Jest jakiś program lojalnościowy dla stałych klientów?: Klub Ogrodnika
  Chcę skasować swoje konto: Twoje dane
bikes:
  How much is postage?: UK rates
  What do I need to spend to get free shipping?: UK rates
  How soon will my stuff get here?: Lead times
  Do you deliver to Ireland?: Outside the UK
  Will I be charged customs fees?: Outside the UK
  How can I see where my package is?: Following your order
  What happens if nobody is home?: If you are out
  Can I come and get it myself?: Click & Collect
  What's your return window?: Our 60-day promise
  are returns free: Sending it back
  When will I see the money in my account?: Refunds
  The jersey is too tight, can I get a bigger one?: Swapping sizes
  Are there items that are non-returnable?: What we cannot take back
  My frame cracked after a year: Faults and warranty
  Do you take Amex?: Ways to pay
  Can I pay in monthly instalments?: Finance
  I found it cheaper somewhere else: Price match
  Do gift cards expire?: Gift vouchers
  I typed the wrong address at checkout: Amending an order
  What's your phone number?: Talk to us
