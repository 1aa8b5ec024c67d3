"""Debian's WordPress on loopback, with the plugin unpacked from the zip that `make` builds."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import httpx2
import pytest

from tests.service.conftest import browser, new_page  # noqa: F401

ROOT = Path(__file__).parents[2]
CORE = ROOT / ".venv/wordpress/usr/share"
PASSWORD = "correct horse"

CONFIG = """<?php
define('DB_NAME', 'wordpress');
define('DB_USER', 'root');
define('DB_PASSWORD', '');
define('DB_HOST', 'localhost:{folder}/db.sock');
define('WP_HOME', '{url}');
define('WP_SITEURL', '{url}');
define('WP_HTTP_BLOCK_EXTERNAL', true);
define('WP_ACCESSIBLE_HOSTS', '127.0.0.1');
define('DISABLE_WP_CRON', true);
define('AUTOMATIC_UPDATER_DISABLED', true);
define('WP_DEBUG', true);
define('WP_DEBUG_DISPLAY', false);
define('WP_DEBUG_LOG', '{folder}/debug.log');
$table_prefix = 'wp_';
defined('ABSPATH') || define('ABSPATH', __DIR__ . '/');
require ABSPATH . 'wp-settings.php';
"""
FILES = {
    "themes/plain/style.css": "/* Theme Name: Plain */",
    "themes/plain/index.php": "<!doctype html><?php wp_head(); ?><body><?php wp_footer(); ?>",
    # Debian has no WooCommerce. This has its class and its post types.
    "mu-plugins/shop.php": """<?php
        add_filter('pre_wp_mail', '__return_true');
        add_filter('pre_option_show_avatars', '__return_zero');
        if (!get_option('no_shop')) { class WooCommerce {} }
        add_action('init', fn () => register_post_type('product'));
        add_action('init', fn () => register_post_type('product_variation'));
    """,
}
INSTALL = f"""
require ABSPATH . 'wp-admin/includes/upgrade.php';
wp_install('Shop', 'owner', 'owner@shop.example', false, '', '{PASSWORD}');
switch_theme('plain');
wp_create_user('anna', '{PASSWORD}', 'Anna@example.com');
activate_plugin('callgate/callgate.php');
"""


class WordPress:
    def __init__(self, folder, url):
        self.folder, self.url, self.www = folder, url, folder / "share/wordpress"

    def php(self, code, before=""):
        """Runs in WordPress, as one request would."""
        program = f"$_SERVER['HTTP_HOST'] = '127.0.0.1'; {before} require 'wp-load.php'; {code}"
        done = subprocess.run(["php", "-r", program], cwd=self.www, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def signed_in(self, user):
        client = httpx2.Client(base_url=self.url, timeout=60)
        assert client.post("/wp-login.php", data={"log": user, "pwd": PASSWORD}).status_code == 302
        return client


def start(stack, *command):
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    stack.callback(process.wait)
    stack.callback(process.kill)
    return process


def wait_for(process, family, address):
    while True:
        assert process.poll() is None, process.args
        with socket.socket(family) as probe:
            if probe.connect_ex(address) == 0:
                return
        time.sleep(0.05)


@pytest.fixture(scope="session")
def installed():
    server = shutil.which("mariadbd", path=f"/usr/sbin{os.pathsep}{os.environ['PATH']}")
    if not (server and shutil.which("php") and CORE.is_dir()):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Run .ci/wordpress for WordPress.")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))  # short, for the socket
        site = WordPress(folder, f"http://127.0.0.1:{port}")
        (folder / "db/wordpress").mkdir(parents=True)
        database = start(
            stack,
            *(server, "--no-defaults", f"--datadir={folder}/db", f"--socket={folder}/db.sock"),
            *(f"--user={getpass.getuser()}", "--skip-networking", "--skip-grant-tables"),
            *("--skip-innodb", "--default-storage-engine=MyISAM"),
        )
        shutil.copytree(CORE, folder / "share", symlinks=True)
        (site.www / "wp-config.php").write_text(CONFIG.format(folder=folder, url=site.url))
        for name, text in FILES.items():
            (path := site.www / "wp-content" / name).parent.mkdir(exist_ok=True)
            path.write_text(text)
        subprocess.run(["make", "-s", "plugin", f"DIST={folder}"], cwd=ROOT, check=True)
        shutil.unpack_archive(folder / "callgate-wordpress.zip", site.www / "wp-content/plugins")
        wait_for(database, socket.AF_UNIX, f"{folder}/db.sock")
        site.php(INSTALL, before="define('WP_INSTALLING', true);")
        php = start(stack, "php", "-S", f"127.0.0.1:{port}", "-t", site.www)
        wait_for(php, socket.AF_INET, ("127.0.0.1", port))
        yield site
