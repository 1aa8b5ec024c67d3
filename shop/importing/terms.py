"""What a file says about its amounts: their currency, tax and scale, and what they buy."""

import re
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from shop.text import words

DOLLARS = frozenset({"USD", "CAD", "AUD", "NZD", "SGD", "HKD", "MXN"})
CENT = Decimal("0.01")

# A sign or a word, and the currencies that it may stand for.
_SIGNS = {
    sign: frozenset(codes.split())
    for codes, signs in {
        "PLN": "zł zl złoty złote złotych zlotych złotówkach",
        "EUR": "€ euro euros",
        " ".join(DOLLARS): "$ dollar dollars dolarach",
        "USD": "us$ $us",
        "CAD": "c$ ca$ can$ $ca",
        "AUD": "a$ au$",
        "NZD": "nz$",
        "SGD": "s$",
        "HKD": "hk$",
        "MXN": "mx$",
        "BRL": "r$",
        "GBP": "£ pounds sterling funtach",
        "SEK NOK DKK ISK": "kr",
        "CZK SEK NOK DKK": "koronach",
        "JPY CNY": "¥ ￥",
        "JPY": "yen jenach",
        "CHF": "francs frankach",
        "CZK": "kč",
        "HUF": "ft forints forintach",
        "RON": "lei",
        "UAH": "₴ грн hrywnach",
        "INR": "₹",
        "INR PKR LKR NPR": "rs rupees",
        "RUB": "₽",
        "TRY": "₺",
        "KRW": "₩",
        "ILS": "₪",
        "THB": "฿",
    }.items()
    for sign in signs.split()
}
_COMMON = "PLN|EUR|USD|GBP|CHF|CZK|SEK|NOK|DKK|HUF|RON|BGN|UAH|CAD|AUD|NZD|JPY|CNY|INR|BRL|MXN|ZAR"
_RARE = "SGD|HKD|ISK|TRY|RUB|ILS|AED|SAR|QAR|KWD|KRW|THB|TWD|MYR|IDR|VND|PKR|BDT|KZT|BYN|RSD|MDL"
_RARE += "|HRK|MKD|EGP|NGN|KES|ARS|CLP|COP|UYU|PHP|LKR|NPR|TND|UZS|AZN|BHD|OMR|JOD|GBX|GBp"
_LETTER = r"[^\W\d_]"
_WORDS = "|".join(filter(str.isalpha, _SIGNS))
CURRENCY = re.compile(
    rf"(?<!{_LETTER})(?:{_RARE}|(?i:{_COMMON}|{_WORDS}))(?!{_LETTER})"
    rf"|(?<!{_LETTER})(?i:us|can?|c|au?|nz|s|hk|mx|r)\$|\$(?:US|CA)\b"
    rf"|[{re.escape(''.join(sign for sign in _SIGNS if len(sign) == 1))}]"
)
_NATIONAL = {
    re.compile(rf"(?i)\b(?:{names})\b"): code
    for code, names in {
        "USD": "us dollars?|dolarach ameryka.skich",
        "CAD": "canadian dollars?|dolarach kanadyjskich",
        "AUD": "australian dollars?|dolarach australijskich",
        "NZD": "new zealand dollars?",
        "SGD": "singapore dollars?",
        "HKD": "hong kong dollars?",
        "CZK": "koronach czeskich",
    }.items()
}

# These are matched against folded words, in which "+" is "plus" and "/" is "per".
_TAX = r"(?:[\d.]+ )?(?:sales )?(?:podat\w+ vat|vat(?: u| em)?|tax(?:es)?|podat\w+|gst)"
_TAX += r"(?: [\d.]+)?"
_NET = re.compile(
    r"\b(?:(?:bez|plus|ex|exc|excl\w*|without|w per o|before|pre|net of|add|subject to"
    r"|dolicz\w+|nie (?:zawier|obejm|uwzgl)\w+|(?:not|dont|doesnt) incl\w*)"
    rf"(?: of| sie)? {_TAX}|{_TAX} (?:is |are )?(?:ex|exc|excl\w*|extra|not incl\w*|nie ?wlicz\w+"
    r"|(?:do )?dolicz\w+|(?:to|will) be added)|netto|nett?)\b"
)
_GROSS = re.compile(
    rf"\b(?:(?:z|w tym|inc|incl\w*|with|(?:zawier|obejm|uwzgl)\w+)(?: of)? {_TAX}"
    rf"|{_TAX} (?:is |are )?(?:inc|incl\w*|wlicz\w+)|brutto|gross)\b"
)
_SCALES = {
    re.compile(rf"\b(?:{names})\b"): (scale, frozenset(currency.split()))
    for names, scale, currency in (
        (r"gr(?! +\w)|grosz(?:e|y|ach)?", CENT, "PLN"),
        ("pence|pennies|pensach|^(?:price )?p$", CENT, "GBP"),
        ("cents|centach|minor units?", CENT, ""),
        (
            r"tys|tysiac(?:e|ach)|tysiecy|thousands?|x 1 ?000|(?<!\d )000(?: s)?|^k",
            Decimal(1000),
            "",
        ),
        ("setkach|hundreds", Decimal(100), ""),
        ("mln|milion(?:y|ow|ach)|millions?", Decimal(10**6), ""),
    )
}
_KILO = re.compile(rf"(?<=[(\[])[kK](?=[)\]])|\bk ?(?=(?:{_COMMON}|zł)\b|[€$£])")
_EACH = re.compile(r"\b(?:(?:za|per) (?:1 )?(?:szt\w*|pcs?|piece|unit|item)|each|ea)\b")
_PER = re.compile(
    r"\b(?:(?:za|per) (?:(?:[\d.]+ )*(?:tys\w* )?(?:szt\w*|pcs|pieces|units|kg|kilo\w*|g|gr|gram\w*"
    r"|dag|ton\w*|lb|oz|l|ml|lit(?:r\w*|ers?)|m [23]|mb?|met(?:r\w*|ers?)|dozen|tuzin|hundred"
    r"|thousand|tys\w*)|10+)|tys szt\w*)\b"
)
_FILLER = {"w", "in", "per"}


class Terms(NamedTuple):
    """Each holds what was said. More than one is a doubt, and none is silence."""

    currencies: frozenset[str] = frozenset()
    taxes: frozenset[str] = frozenset()
    """Of "net" and "gross"."""
    scales: frozenset[Decimal] = frozenset()
    per: str = ""
    """Such as "za 100 g", where the price is not for one piece."""

    def over(self, farther: "Terms") -> "Terms":
        """What stands nearer to an amount outranks the rest, which may still narrow it."""
        scales = self.scales or farther.scales
        if scales and not self.scales and self.currencies and farther.currencies:
            scales |= {Decimal(1)}  # "5 zł" under "tys. zł"
        return Terms(
            self.currencies & farther.currencies or self.currencies or farther.currencies,
            self.taxes & farther.taxes or self.taxes or farther.taxes,
            scales,
            self.per or farther.per,
        )

    def beside(self, other: "Terms") -> "Terms":
        """Two statements of one rank."""
        return Terms(
            self.currencies & other.currencies or self.currencies | other.currencies,
            self.taxes | other.taxes,
            self.scales | other.scales,
            self.per or other.per,
        )


SILENT = Terms()


@lru_cache(maxsize=4096)
def read(text: str) -> tuple[Terms, str]:
    """The terms in a text that is known to be about an amount, and the words that are left."""
    for pattern, code in _NATIONAL.items():
        text = pattern.sub(code, text)
    text = _KILO.sub(" thousand ", text)
    text = re.sub("(?<=[a-z])(?=[A-Z][a-z])", " ", text)  # NetPrice
    terms = SILENT
    for sign in CURRENCY.findall(text):
        if sign in ("GBX", "GBp"):
            terms = terms.beside(Terms(frozenset({"GBP"}), scales=frozenset({CENT})))
        else:
            terms = terms.beside(Terms(_SIGNS.get(sign.lower(), frozenset({sign.upper()}))))
    rest = _EACH.sub("", " ".join(words(CURRENCY.sub(" ", text).replace("/", " per "))))
    if per := _PER.search(rest):
        terms, rest = terms._replace(per=per[0]), rest.replace(per[0], "")
    for tax, pattern in (("net", _NET), ("gross", _GROSS)):
        rest, found = pattern.subn("", rest)
        terms = terms.beside(Terms(taxes=frozenset({tax}))) if found else terms
    for pattern, (scale, currency) in _SCALES.items():
        rest, found = pattern.subn("", rest)
        terms = terms.beside(Terms(currency, scales=frozenset({scale}))) if found else terms
    return terms, " ".join(word for word in rest.split() if word not in _FILLER)


def without_units(header: str) -> str:
    """A header without its currency and scale: "Cena w tys. zł" is a "Cena"."""
    scale = r"tys\b\.?|tysi[aą]cach|groszach|thousands(?: of)?|cents|pence"
    return re.sub(
        rf"(?:\b(?i:w|in) )?(?:{CURRENCY.pattern}|(?<!{_LETTER})(?i:{scale})(?!{_LETTER}))",
        " ",
        header,
    )


def only(currencies: frozenset[str], wanted: str | None) -> str | None:
    """The one currency that is meant, where that is known. A bare "$" is American by default."""
    if wanted in currencies:
        return wanted
    return "USD" if currencies == DOLLARS else min(currencies) if len(currencies) == 1 else None


def currency_code(text: str) -> str | None:
    """The code for a text that is meant to be a currency."""
    code = text.upper() if re.fullmatch("[A-Za-z]{3}", text) else None
    named = read(text)[0].currencies
    return only(named, None) if len(named) == 1 or text == "$" else code
