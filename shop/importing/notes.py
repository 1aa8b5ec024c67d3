"""The terms in free text, where "Euro Sklep" or "net weight" says nothing of prices."""

import re
from decimal import Decimal
from functools import lru_cache
from typing import Literal

from shop.importing.terms import CURRENCY, SILENT, Terms, read
from shop.importing.values import is_yes

_MONEY = f"(?:{CURRENCY.pattern})"
_PRICES = r"cen[ay]?|cenie|cenach|cennik\w*|price(?:s|d|list)?|pricing|amounts|kwoty|warto[sś]ci"
_PRICES = rf"(?i:\b(?:{_PRICES}|totals|walut\w+|currency)\b)"
_OTHER = r"dostaw(?!c)|wysy[lł]|kurier|zakup|kurs|wag[aei]|mas[ay]|minim|ship|deliver|cost|koszt"
_OTHER = rf"(?i:\b(?:{_OTHER}|purchas|exchange|rate|weight)\w*)"
# From a word such as "delivery" up to where prices are the subject again.
_ASIDE = re.compile(
    rf"(?i:net )?(?:{_OTHER} )*{_OTHER}(?: (?i:and|or|i|ani|oraz)(?= (?i:vat|tax|podat))"
    rf"|(?: {_PRICES})?.*?(?={_PRICES}|$))"
)
_DATE = re.compile(r"\b(?:\d\d?[./-]){0,2}20\d\d\b(?:[./-]\d\d?){0,2}|\b(?i:nr|no)\.? ?\d+")
_A_SUM = re.compile(
    rf"(?:(?<!\d)(?!000)\d[\d.,]* ?{_MONEY}|{_MONEY} ?=? ?(?!000)\d[\d.,]*)(?: \w+)?"
)
# These are also a length or part of a name, unless they follow "in" or a bracket.
_HOMONYMS = re.compile(
    r"(?i)(?<!\bw )(?<!\bin )(?<![(\[])(?<!: )(?<!us )(?<!ach )(?<!tys )(?<!tys\. )"
    r"\b(?:euro(?= \w)|p|ft|kr|rs|lei|sterling|dollar|pounds|z[łl]ot[ye]\w*|(?-i:Ron|Cad))\b"
    r"|\w\.net\b"
)
# A scale is a unit, as in "w tys. zł" or "USD '000", and no count, as in "10 tys. produktów".
_SIZE = r"(?i:tys\w*\.?|thousands?|setkach|hundreds|mln|mil+ion\w+|gr|grosz\w+|cents?|centach"
_SIZE += r"|pen\w+|minor units?|k|'?000'?s?|x ?1 ?000)"
_SCALE = re.compile(
    rf"(?:^|(?i:\b(?:w|in) )|[(\[:] ?|{_MONEY} ?|(?<= )(?=x)|{_PRICES} (?={_SIZE} {_MONEY}))"
    rf"{_SIZE}(?:(?: of)? ?{_MONEY}| ?[.,)\]]*$| ?[()\[\]]| (?i:net|brutto|gross|ex|inc|bez))"
)
# What counts in a clause that does not mention prices:
_TAX = re.compile(r"(?i)vat|\btax|podat")
_TITLE_TAX = re.compile(r"(?i)netto|brutto|[(\[](?:net|gross)")
_TITLE_CURRENCY = re.compile(rf"(?:\b(?:w|in) |[(\[])(?:\w+\.? )?{_MONEY}|{_MONEY}\W*$")
MAY_BE_A_NOTE = re.compile(
    rf"(?i:cen[ayit]|pric|net|brut|gross|vat|tax|podat|tys|grosz|thous|pence)|{_MONEY}"
)
# The names of sales tax in other languages. They are noticed, so that the owner can be asked.
FOREIGN_TAX = re.compile(
    r"\b(?:(?i:mw-?st|ust|\w*steuer\w*|(?:netto|brutto)pr\w+|tva|t\.?t\.?c|hors[ -]taxes?|btw|dph"
    r"|pvm|pvn|ddv|pdv|mva|kdv|áfa|nettó|bruttó|käibemaks\w*|пдв|ндс|ддс|φπα|impuestos?|impostos?"
    r"|i\.v\.a|(?:sin|con|sem|com|senza|más|mas) iva|iva (?:in|es|ex|no|não|com)\w*"
    r"|(?:ex|exkl|ekskl|inkl|utan|uden|med)\w*\.? moms|alv \d+)|IVA|ALV)\b"
    r"|(?:^|(?i:prix|tarifs?|price|cena|€|eur)\W+(?:\w+ ){0,3})H\.?T\b(?![ -]?\w*\d)|税"
)
_TAX_WORD = re.compile(r"(?i)\b(?:vat|tax(?:es)?|gst|podat\w+)\b")
_TAX_NUMBER = re.compile(r"\d(?:[ .-]?\d){7}")


def unread_tax_note(text: str) -> bool:
    """Whether a title or a note speaks of the tax on prices, in words that are not understood."""
    return any(
        (FOREIGN_TAX.search(clause) or (_TAX_WORD.search(clause) and re.search(_PRICES, clause)))
        and not _TAX_NUMBER.search(_DATE.sub("", clause))
        and not read(clause)[0].taxes
        for clause in re.split(r"[;|\n]|, ", text[:300])
    )


@lru_cache(maxsize=4096)
def noted(text: str, place: Literal["title", "row", "cell"]) -> Terms:
    """A title is about the whole list. A row must mention prices, and a cell start with them."""
    terms, topic, title = SILENT, False, place == "title"
    for clause in re.split(r"[;|\n]|, |(?<=\w{5})\. ", text[:300]):
        clause = _ASIDE.sub("", _DATE.sub("", clause))
        if place == "cell":
            topic = bool(re.match(rf"\W*{_PRICES}", clause))
        else:
            topic = topic or bool(re.search(_PRICES, clause))
        if _A_SUM.search(clause) and not (topic and place != "cell"):  # "old price 30 EUR"
            continue
        clause = " ".join(_A_SUM.sub("", clause).split())
        said, rest = read(_HOMONYMS.sub(" x ", clause))
        if said.scales and (clause.lower() in ("gr", "gr.", "k") or not _SCALE.search(clause)):
            said = read(_HOMONYMS.sub(" x ", re.sub(rf"\b{_SIZE}(?!\w)", "x", clause)))[0]
            said, rest = said._replace(scales=frozenset()), "x"
        terms = terms.beside(said if topic else _in_passing(said, clause, rest, title=title))
    return terms


def _in_passing(terms: Terms, clause: str, rest: str, *, title: bool) -> Terms:
    if not rest and (title or terms.currencies):
        return terms
    if not rest:  # a lone "tys." may count the money or the goods
        doubt = frozenset({Decimal(1)} if max(terms.scales, default=0) > 1 else ())
        return terms._replace(scales=terms.scales | doubt, per="")
    taxed = _TAX.search(clause) or (title and _TITLE_TAX.search(clause))
    named = title and _TITLE_CURRENCY.search(clause)
    return Terms(
        terms.currencies if named else frozenset(),
        terms.taxes if taxed else frozenset(),
        terms.scales if named else frozenset(),
    )


@lru_cache(maxsize=4096)
def under(header: str, cell: str) -> Terms:
    """What a cell says together with its header: "excluded" under "VAT", "tak" under "Netto"."""
    if re.fullmatch(r"(?i)\W*(vat|tax|podatek)( \w+)?\W*", header):
        phrase = f"+ {header}" if cell.startswith("+") else f"VAT {cell}"
        if taxes := read(phrase)[0].taxes:
            return Terms(taxes=taxes)
    taxes, answer = read(header)[0].taxes, cell.lower()
    if len(taxes) == 2 and answer in ("n", "b", "g"):
        return Terms(taxes=frozenset({"net" if answer == "n" else "gross"}))
    # Under "Cena netto", a 1 is a price.
    flag = not cell.isdigit() or re.search(r"(?i)clude|usive|zawiera|czy|^is", header)
    if len(taxes) == 1 and flag and (yes := is_yes(cell)) is not None:
        return Terms(taxes=taxes if yes else frozenset({"net", "gross"}) - taxes)
    if re.search(r"(?i)mno[zż]nik|multipl", header) and re.fullmatch("10+", cell):
        return Terms(scales=frozenset({Decimal(1), Decimal(cell)}))
    return noted(cell, "cell")
