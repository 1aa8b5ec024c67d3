# Model-written with their pages, after the search and without a look at it. Do not tune on these.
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
