<?php
/** The chat on each page. A page is the same for everyone, and asks for its token afterwards. */

namespace Callgate;

defined('ABSPATH') || exit;

const TOKEN_SECONDS = 12 * HOUR_IN_SECONDS;
// Holds no secret. It only spares the site a request for each visitor who is not signed in.
const HINT_COOKIE = 'callgate_signed_in';

add_action('wp_enqueue_scripts', function (): void {
    if (service_url() === '') {
        return;
    }
    $loader = dirname(PLUGIN_FILE) . '/loader.js';
    wp_enqueue_script('callgate', plugins_url('loader.js', PLUGIN_FILE), [], (string) filemtime($loader), true);
    $settings = ['widget' => service_url() . '/widget.js', 'token' => admin_url('admin-ajax.php', 'relative')];
    wp_add_inline_script('callgate', 'window.callgateSettings = ' . wp_json_encode($settings) . ';', 'before');
});

add_action('set_logged_in_cookie', fn () => set_hint(true));
add_action('clear_auth_cookie', fn () => set_hint(false));
// For those who signed in before the plugin was there.
add_action('init', function (): void {
    if (is_user_logged_in() && !isset($_COOKIE[HINT_COOKIE])) {
        set_hint(true);
    }
});

add_action('wp_ajax_callgate_token', __NAMESPACE__ . '\send_token');
add_action('wp_ajax_nopriv_callgate_token', function (): void {
    set_hint(false);
    wp_send_json(['token' => '']);
});

function set_hint(bool $signed_in): void
{
    if (!headers_sent()) {
        $expires = $signed_in ? time() + YEAR_IN_SECONDS : 1;
        setcookie(HINT_COOKIE, '1', $expires, COOKIEPATH ?: '/', (string) COOKIE_DOMAIN, is_ssl());
    }
}

/** No cache keeps a POST. A nonce would be cached with the page, so the origin is checked instead. */
function send_token(): void
{
    $own_page = ($_SERVER['HTTP_SEC_FETCH_SITE'] ?? '') === 'same-origin'
        || in_array(get_http_origin(), ['', origin_of(home_url())], true);
    if ($_SERVER['REQUEST_METHOD'] !== 'POST' || !$own_page) {
        wp_send_json(['token' => ''], 403);
    }
    wp_send_json(['token' => can_sign() ? sign(claims(wp_get_current_user()), TOKEN_SECONDS) : '']);
}

function origin_of(string $url): string
{
    return implode('/', array_slice(explode('/', $url), 0, 3));
}

/**
 * Anyone can put another person's address on their account, so the address is given only once
 * WooCommerce has verified it. "wc-" opens the account's orders, so a site with no shop says "wp-".
 */
function claims(\WP_User $user): array
{
    global $wpdb;
    $claims = ['sub' => (class_exists('WooCommerce') ? 'wc-' : 'wp-') . $user->ID];
    $verified = get_user_meta($user->ID, '_wc_email_verified_' . rtrim($wpdb->get_blog_prefix(), '_'), true);
    if ($verified && $verified === strtolower($user->user_email)) {
        $claims += ['email' => $verified, 'email_verified' => true];
    }
    return $claims;
}
