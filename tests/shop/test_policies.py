from pathlib import Path

import pytest
import yaml

from tools.shop import search_policies

PAGES = Path(__file__).with_name("pages")
QUESTIONS = yaml.safe_load((PAGES / "questions.yaml").read_text(encoding="utf-8"))


def load(shop, text, name, *flags):
    result = shop.command("import-policies", shop.file(text, name), *flags)
    assert result.exit_code == 0, result.output
    return result.stdout


def titles(question):
    return [each["title"] for each in search_policies.invoke(question)["results"]]


@pytest.mark.parametrize("pages", ["pl", "en", "both", "ogrod", "bikes"])
def test_nine_questions_in_ten_find_their_section_and_unanswered_ones_nothing(shop, pages):
    assert shop.command("import-policies", *(PAGES / pages).iterdir()).exit_code == 0
    missed = [asked for asked, title in QUESTIONS[pages].items() if title not in titles(asked)]
    assert len(missed) <= len(QUESTIONS[pages]) / 10, missed
    assert [asked for asked in QUESTIONS["unanswered"].get(pages, ()) if titles(asked)] == []


def test_the_demo_answers_in_the_language_of_the_question_or_says_that_it_cannot(shop):
    assert shop.policies("Ile kosztuje wysyłka?")[0] == {
        "title": "Koszty dostawy",
        "text": "Paczkomat kosztuje 12,99 zł, a kurier 16,99 zł. Od 300 zł dostawa jest darmowa.",
        "source": "dostawa.md",
    }
    assert titles("koszt wyslyki")[0] == "Koszty dostawy"
    assert titles("How long do I have to return it?")[0] == "Time for returns"
    for query in ("Do you wrap gifts?", "", "\0'%"):
        assert "do not say" in shop.call("search_policies", query=query)["note"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "---\ntitle: x\n---\n# Info\n## Koszty dostawy\n**Kurier**: 15 zł\n## Inne\nNic."),
        ("a.md", "\ufeff**Koszty dostawy**\r\n\r\nKurier: 15 zł\r\n\r\n**Inne**\r\n\r\nNic."),
        ("a.md", "Koszty dostawy\n\nKurier: 15 zł\n\nInne\n\nNic."),
        ("a.txt", "Koszty dostawy:\nKurier: 15 zł\n\nInne\nNic."),
        ("a.TXT", "Koszty dostawy\n-----\n\nKurier: 15 zł\n\nInne\n-----\n\nNic."),
        (
            "a.htm",
            "<nav>Menu</nav><h2>Koszty<br>dostawy</h2><p>Kurier: 15&nbsp;zł<script>x</script>",
        ),
        ("a.html", "<p><b>Koszty dostawy:</b><br>[vc_row]Kurier: <b>15 zł</b><![x]><!-- 9 zł -->"),
        ("a.html", "<dl><dt>Koszty dostawy<dd>Kurier: 15 zł<dt>Inne<dd>Nic.</dl>"),
        ("koszty-dostawy.txt", "Kurier: 15 zł"),
    ],
)
def test_a_page_reads_alike_however_it_is_written(shop, name, text):
    load(shop, text, name)
    found = {"title": "Koszty dostawy", "text": "Kurier: 15 zł", "source": name}
    assert shop.policies("ile kosztuje wysyłka") == [found]


def test_a_miss_names_the_sections_and_each_can_be_asked_for_by_its_title(shop):
    load(shop, "# About us\nWe wrap for free.\n# Information\nNone.\n# § 3\nMore.", "a.md")
    missed = shop.call("search_policies", query="gift paper")
    assert (missed["results"], missed["sections"]) == ([], ["About us", "Information", "§ 3"])
    assert [titles(title.upper())[0] for title in missed["sections"]] == missed["sections"]


def test_tables_keep_their_rows_and_links_their_addresses(shop):
    table = "<tr><td><p>Kurier</p><td><p>15 zł</p><tr><td>Poczta<td>9 zł"
    mail = '<a href="mailto:ola@example.com">Napisz</a>'
    load(shop, f"<h2>Dostawa</h2><table>{table}</table><h2>Kontakt</h2>{mail}", "a.html")
    assert shop.policies("dostawa")[0]["text"] == "Kurier | 15 zł\nPoczta | 9 zł"
    assert shop.policies("kontakt")[0]["text"] == "Napisz (ola@example.com)"


def test_the_fitting_part_of_a_long_section_is_returned(shop):
    load(shop, "# Terms\n" + "These terms bind both sides. " * 500 + "Refunds take 9 days.", "t.md")
    [found] = shop.policies("When do I get my money back?")
    assert "9 days" in found["text"] and len(found["text"]) <= 1200


def test_imported_pages_replace_the_demos_and_outlive_its_products(any_shop):
    load(any_shop, "# Zwroty\n14 dni.", "zwroty.md")
    load(any_shop, "# Kontakt\nTel. 123", "kontakt.md")
    assert not any_shop.policies("dostawa")
    any_shop.load("name,price\nCup,5")
    load(any_shop, "# Zwroty\n30 dni.".encode("cp1250"), "zwroty.md", "--encoding", "cp1250")
    assert [each["text"] for each in any_shop.policies("zwrot")] == ["30 dni."]
    assert any_shop.policies("kontakt")
    load(any_shop, "# Zwroty\n30 dni.", "zwroty.md", "--retire-missing")
    assert not any_shop.policies("kontakt")


def test_a_real_shop_never_quotes_the_demos_pages(shop):
    assert shop.policies("dostawa")
    shop.load("name,price\nCup,5")
    assert not shop.policies("dostawa")


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.odt", b"PK", "Save it as"),
        ("a.txt", "Wysyłka".encode("cp1250"), "--encoding"),
        ("a.txt", "Post".encode("utf-16-le"), "UTF-16"),
        ("a.html", b"<script>x</script>", "has no text"),
        ("a.md", b"x" * 2_000_001, "over 2 MB"),
    ],
    ids=["odt", "cp1250", "utf-16", "empty", "large"],
)
def test_one_bad_file_is_named_and_nothing_is_imported(shop, name, content, said):
    files = shop.file("# Kontakt\nTel. 123", "good.md"), shop.file(content, name)
    result = shop.command("import-policies", *files)
    assert result.exit_code == 1 and name in result.output and said in result.output
    assert shop.policies("kontakt")[0]["source"] == "kontakt.md"
