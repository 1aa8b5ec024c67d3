"""The plugin in WordPress, against the real service."""

import re
from dataclasses import replace

import httpx2
import jwt
import pytest
from playwright.sync_api import expect

from agents.shop import agent
from callgate import asgi
from callgate.testing import ScriptedModel
from shop.customers import identify
from shop.site import SITE
from tests.service.clients import SECRET, serving
from tests.wordpress.conftest import PASSWORD

ASK = {"url": "/wp-admin/admin-ajax.php", "data": {"action": "callgate_token"}}
VERIFY = "update_user_meta(2, '_wc_email_verified_wp', 'anna@example.com');"


@pytest.fixture
def wordpress(installed, monkeypatch, tmp_path):
    """Set up for a service, whose notices and users it lists."""
    monkeypatch.setenv("CALLGATE_SECRET", SECRET)
    monkeypatch.setenv("CALLGATE_ORIGINS", installed.url)
    monkeypatch.setenv("SHOP_DATABASE_URL", f"sqlite:///{tmp_path}/shop.db")
    notices, users = installed.notices, installed.users = [], []
    site = replace(
        SITE,
        jobs={},
        hooks={"changes": lambda claims: notices.append(claims["changed"])},
        identify=lambda claims: users.append(identify(claims)["user"]) or identify(claims),
    )
    with serving(asgi(agent.replace(model=ScriptedModel(["Hello, Anna."])), site=site)) as url:
        installed.service = url
        installed.php(f"""
            update_option('callgate_url', '{url}'); update_option('callgate_secret', '{SECRET}');
            delete_option('no_shop'); delete_user_meta(2, '_wc_email_verified_wp');
            wp_update_user(['ID' => 2, 'user_email' => 'Anna@example.com']); do_action('init');
        """)
        notices.clear()
        yield installed
    log = (installed.folder / "debug.log").read_text()
    assert not [line for line in log.splitlines() if "plugins/callgate" in line]


def claims(client):
    found = jwt.decode(client.post(**ASK).json()["token"], SECRET, ["HS256"])
    return {name: value for name, value in found.items() if name != "exp"}


def test_a_page_is_the_same_for_everyone_and_the_chat_knows_who_is_signed_in(wordpress, new_page):
    pages = httpx2.get(wordpress.url).text, wordpress.signed_in("anna").get("/").text
    anonymous, annas = (re.findall("callgate.*", each) for each in pages)
    assert anonymous == annas and "loader.js" in str(annas) and "eyJ" not in pages[1]
    page = new_page(wordpress.url)
    expect(page.locator("callgate-chat button")).to_be_visible()
    assert not [url for url in page.requested if "admin-ajax" in url]
    page.request.post(
        f"{wordpress.url}/wp-login.php", form={"log": "anna", "pwd": PASSWORD}, max_redirects=0
    )
    page.reload()
    page.locator("callgate-chat button").click()
    chat = page.frame_locator("callgate-chat iframe")
    chat.get_by_role("textbox").first.fill("Hi")
    chat.get_by_role("textbox").first.press("Enter")
    expect(chat.get_by_text("Hello, Anna.").first).to_be_visible()
    assert set(wordpress.users) == {"wc-2"}


def test_an_address_is_given_only_while_woocommerce_has_verified_it(wordpress):
    anna = wordpress.signed_in("anna")
    assert claims(anna) == {"sub": "wc-2"}
    wordpress.php(VERIFY)
    assert claims(anna) == {"sub": "wc-2", "email": "anna@example.com", "email_verified": True}
    wordpress.php("wp_update_user(['ID' => 2, 'user_email' => 'jan@example.com']);")
    assert claims(anna) == {"sub": "wc-2"}
    wordpress.php("update_option('no_shop', 1);")
    assert claims(anna) == {"sub": "wp-2"}


def test_a_token_goes_only_to_the_sites_own_page(wordpress):
    anna = wordpress.signed_in("anna")
    assert "no-cache" in anna.post(**ASK).headers["cache-control"]
    for refused in (
        anna.post(**ASK, headers={"Origin": "https://other.example"}),
        anna.get(ASK["url"], params=ASK["data"]),
        httpx2.post(wordpress.url + ASK["url"], data=ASK["data"]),
    ):
        assert refused.json() == {"token": ""}


def test_the_settings_page_checks_the_connection_and_never_shows_the_secret(wordpress):
    owner, address = wordpress.signed_in("owner"), "/wp-admin/options-general.php?page=callgate"

    def save(url, secret=""):
        form = dict(re.findall(r"name=.(\w+). value=.([^'\"]*)", owner.get(address).text))
        form |= {"callgate_url": url, "callgate_secret": secret}
        return owner.post("/wp-admin/options.php", data=form, follow_redirects=True).text

    assert "another secret" in save(wordpress.service, "x" * 32)
    assert "Connected." in save(f"{wordpress.service}/widget.js", SECRET)
    refused = save("javascript:alert(1)", "short")
    assert "must look like" in refused and "32 characters" in refused and "Connected." in refused
    assert SECRET not in refused
    assert wordpress.signed_in("anna").get(address).status_code == 403


def test_a_request_tells_of_its_changes_in_one_notice(wordpress):
    product, page = wordpress.php("""
        $new = fn ($type, $status, $parent = 0) => wp_insert_post([
            'post_title' => 'A', 'post_type' => $type,
            'post_status' => $status, 'post_parent' => $parent,
        ]);
        echo $product = $new('product', 'publish'), ' ', $new('page', 'publish');
        $new('product_variation', 'publish', $product); $new('page', 'draft');
    """).split()
    wordpress.php(f"do_action('woocommerce_update_product', {product}); wp_trash_post({page});")
    wordpress.php(f"wp_delete_post({product}, true); update_option('blogname', 'Lamps');")
    wordpress.php("update_option('woocommerce_flat_rate_1_settings', ['cost' => 9]);")
    wordpress.php("update_option('woocommerce_tax_display_shop', 'incl');")
    both = [f"product:{product}", f"page:{page}"]
    assert wordpress.notices == [both, both, both[:1], ["delivery"], ["all"]]


def test_changes_wait_for_a_service_that_is_away(wordpress):
    away = "add_filter('pre_http_request', fn () => new WP_Error('away', 'Away'));"
    publish = "echo wp_insert_post(['post_title' => 'A', 'post_status' => 'publish']);"
    posts = {f"post:{wordpress.php(away + publish)}" for _ in range(2)}
    retry = "do_action('callgate_retry');"
    wordpress.php(away + retry)
    assert wordpress.notices == []
    wordpress.php(retry + "do_action('callgate_report');")
    assert list(map(set, wordpress.notices)) == [posts, set()]
