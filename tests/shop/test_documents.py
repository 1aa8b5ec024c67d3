"""Policy pages from terms with numbered clauses, Word and PDF files, and addresses."""

import zipfile
from io import BytesIO

import docx
import pytest
from fpdf import FPDF
from PIL import Image

from shop.pages import documents

DELIVERY = (
    "We send each parcel by courier within two working days of the payment, for the fee that is"
    " set out in § 4 of these terms, and we never send parcels on Sundays or on public holidays."
)
CLAUSES = [("§3 Delivery", DELIVERY), ("§4 Returns", "You have 14 days.")]


def word(*, styled):
    document, file = docx.Document(), BytesIO()
    for title, text in CLAUSES:
        document.add_paragraph(title, "Heading 2" if styled else None).alignment = 1
        document.add_paragraph(text)
    document.save(file)
    return file.getvalue()


def pdf(clauses=CLAUSES, *, style="", size=11, password=None):
    """A page for each clause, with its number at the foot."""
    document = FPDF()
    if password:
        document.set_encryption("owner", password)
    for number, (title, text) in enumerate(clauses, 1):
        document.add_page()
        for line, font in ((title, (style, size)), (text, ("", 11)), (f"Page {number}", ("", 11))):
            document.set_font("Helvetica", *font)
            document.multi_cell(0, 8, line, new_x="LMARGIN", align="L")
    return bytes(document.output())


def scan(stamp=""):
    document = FPDF()
    document.add_page()
    document.image(Image.new("L", (20, 20)))
    document.set_font("Helvetica")
    document.cell(100, text=stamp)
    return bytes(document.output())


def packed(size):
    with zipfile.ZipFile(file := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", " " * size)
    return file.getvalue()


def each(template):
    return "".join(template.format(*clause, *clause[0].split()) for clause in CLAUSES).encode()


TERMS = {
    "centred.html": lambda: each('<p style="text-align: center">{0}</p><p>{1}</p>'),
    "two lines.html": lambda: each("<p>{2}<br>{3}</p><ol><li>{1}</ol>"),
    "contents.html": lambda: each("<li>{0}</li>") + each("<div>{0}</div>{1}"),
    "no gaps.txt": lambda: each("{0}\n{1}\n"),
    "plain.md": lambda: b"# Terms\n" + each("{0}\n\n{1}\n\n"),
    "plain.docx": lambda: word(styled=False),
    "styled.docx": lambda: word(styled=True),
    "plain.pdf": pdf,
}


@pytest.mark.parametrize("name", TERMS)
def test_terms_have_a_section_for_each_clause(name):
    found = documents.read(name, TERMS[name]())
    assert [(section.title, section.text) for section in found] == CLAUSES


def test_a_clause_may_run_on_and_a_reference_starts_none():
    text = "<p>§ 1. Sklep wysyła towar w 2 dni.<p>§ 2 ust. 3 stosuje się.<p>§ 2. Zwrot trwa 14 dni."
    found = documents.read("a.html", text.encode())
    assert [(section.title, section.text) for section in found] == [
        ("§ 1", "Sklep wysyła towar w 2 dni.\n§ 2 ust. 3 stosuje się."),
        ("§ 2", "Zwrot trwa 14 dni."),
    ]


def test_a_line_that_only_looks_like_a_heading_is_not_lost():
    found = documents.read("a.html", b'<h2>Delivery</h2><p align="center">Always free</p>')
    assert [section.text for section in found] == ["Always free"]


@pytest.mark.parametrize("font", [{"style": "B"}, {"size": 16}, {}])
def test_a_pdfs_headings_are_known_by_their_font_or_their_look(font):
    clauses = [("Delivery", DELIVERY), ("Returns", "You have 14 days.")]
    found = documents.read("a.pdf", pdf(clauses, **font))
    assert [(section.title, section.text) for section in found] == clauses


def test_pages_and_documents_at_addresses(shop, web):
    page = "<nav>Menu</nav><h1>Płatności</h1><p>Przelew lub karta.".encode("cp1250")
    web.pages["/platnosci/"] = 200, {"Content-Type": "text/html; charset=windows-1250"}, page
    web.pages["/get?id=1"] = 200, {"Content-Type": "application/pdf"}, pdf()
    addresses = [web.url + path for path in web.pages]
    assert "HTTP 404" in shop.command("import-policies", *addresses, f"{web.url}/gone").output
    assert shop.policies("płatność")[0]["source"] == "platnosci.md"
    assert shop.command("import-policies", *addresses).exit_code == 0
    assert shop.policies("płatność") == [
        {"title": "Płatności", "text": "Przelew lub karta.", "source": addresses[0]}
    ]
    assert shop.policies("returns")[0]["source"] == addresses[1]


REFUSED = {
    "scan.pdf": (scan, "seems to be a scan"),
    "stamped.pdf": (lambda: scan("Scanned with an app"), "seems to be a scan"),
    "locked.pdf": (lambda: pdf(password="x"), "has a password"),
    "cut.pdf": (lambda: pdf()[:200], "damaged"),
    "long.pdf": (lambda: pdf([("A", "B")] * 201), "over 200 pages"),
    "large.pdf": (lambda: bytes(20_000_001), "over 20 MB"),
    "cut.docx": (lambda: word(styled=True)[:200], "damaged"),
    "packed.docx": (lambda: packed(20_000_001), "unpacks to over 20 MB"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_document_that_cannot_be_read_is_named_and_changes_nothing(shop, name):
    make, why = REFUSED[name]
    files = shop.file(word(styled=True), "good.docx"), shop.file(make(), name)
    result = shop.command("import-policies", *files)
    assert result.exit_code == 1 and name in result.output and why in result.output
    assert shop.policies("returns")[0]["source"] == "returns.md"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.html", "<p>Courier <del>19</del> <s><s>18</s> 17</s> 15 zł.</p>"),
        ("a.html", '<p>Courier <span style="text-decoration: line-through">19</span> 15 zł.'),
        ("a.html", '<div style="display: none"><div>Code</div> X.</div><p>Courier 15 zł.</p>'),
        ("a.html", "<p hidden>Code<br>X.<p>Courier <img hidden>15 zł."),
        ("a.html", '<div class="answer" hidden>Courier 15 zł.</div>'),
        ("a.md", "Courier ~~19~~ 15 zł."),
        ("a.md", "#\xa0Delivery\nCourier 15 zł."),
    ],
)
def test_only_what_a_reader_of_the_page_takes_as_said(name, text):
    assert [each.text for each in documents.read(name, text.encode())] == ["Courier 15 zł."]


def test_nor_is_struck_or_hidden_text_read_in_word():
    document, file = docx.Document(), BytesIO()
    Image.new("L", (1, 1)).save(picture := BytesIO(), "PNG")
    document.add_picture(picture)
    line = document.add_paragraph("Courier ")
    line.add_run("19 zł ").font.strike = True
    line.add_run("(we pay 9) ").font.hidden = True
    line.add_run("15 zł.")
    document.save(file)
    assert [each.text for each in documents.read("a.docx", file.getvalue())] == ["Courier 15 zł."]


def test_raised_digits_do_not_join_the_number():
    [section] = documents.read("a.html", "<p>12<sup>99</sup> zł, from 8<sup>00</sup>.".encode())
    assert section.text == "12⁹⁹ zł, from 8⁰⁰."
