<?php
/** Telling the service what has changed, once for each request that changed something. */

namespace Callgate;

defined('ABSPATH') || exit;

const MOST_CHANGES = 1000;
const UNSENT = 'callgate_unsent_';
// The options behind prices, tax, stock, units and the addresses of pages.
const SHOP_OPTIONS = '~^(permalink_structure|woocommerce_(permalinks|currency|price_num_decimals|calc_taxes'
    . '|prices_include_tax|tax_(based_on|display_shop|display_cart)|default_(country|customer_address)'
    . '|manage_stock|stock_format|hide_out_of_stock_items|(weight|dimension)_unit|terms_page_id))$~';
const DELIVERY_OPTIONS = '~^woocommerce_\w+_\d+_settings$~';

// WooCommerce saves a price or a count with no hook of WordPress's own.
foreach (['product', 'product_variation'] as $callgate_kind) {
    add_action("woocommerce_new_$callgate_kind", __NAMESPACE__ . '\post_changed');
    add_action("woocommerce_update_$callgate_kind", __NAMESPACE__ . '\post_changed');
}
add_action('before_delete_post', __NAMESPACE__ . '\post_changed');
add_action('transition_post_status', function (string $new, string $old, \WP_Post $post): void {
    if ($new === 'publish' || $old === 'publish') {
        post_changed($post->ID);
    }
}, 10, 3);

// Products carry the names of their categories, tags, brands and attributes.
foreach (['edited_term', 'delete_term'] as $callgate_hook) {
    add_action($callgate_hook, function ($term, $row, string $taxonomy): void {
        if (preg_match('~^(product_(cat|tag|brand)$|pa_)~', $taxonomy)) {
            changed('all');
        }
    }, 10, 3);
}
add_action('created_product_cat', fn () => changed('all'));
foreach (['added', 'updated', 'deleted'] as $callgate_event) {
    add_action("woocommerce_tax_rate_$callgate_event", fn () => changed('all'));
}
foreach (['method_added', 'method_deleted', 'method_status_toggled'] as $callgate_event) {
    add_action("woocommerce_shipping_zone_$callgate_event", fn () => changed('delivery'));
}
add_action('woocommerce_after_shipping_zone_object_save', fn () => changed('delivery'));
add_action('woocommerce_delete_shipping_zone', fn () => changed('delivery'));
add_action('added_option', __NAMESPACE__ . '\option_changed');
add_action('updated_option', __NAMESPACE__ . '\option_changed');

// Last, since WooCommerce saves a variation's product at shutdown.
add_action('shutdown', __NAMESPACE__ . '\send_changes', PHP_INT_MAX);
add_action('callgate_report', __NAMESPACE__ . '\report');
add_action('callgate_retry', __NAMESPACE__ . '\report');
add_action('init', function (): void {
    if (can_sign() && !wp_next_scheduled('callgate_report')) {
        wp_schedule_event(time() + HOUR_IN_SECONDS, 'hourly', 'callgate_report');
        changed('all'); // whatever happened while the plugin was off
    }
});
register_deactivation_hook(PLUGIN_FILE, function (): void {
    wp_clear_scheduled_hook('callgate_report');
    wp_clear_scheduled_hook('callgate_retry');
});

function post_changed($id): void
{
    $post = get_post($id);
    if ($post && $post->post_type === 'product_variation' && $post->post_parent) {
        changed("product:$post->post_parent");
    } elseif ($post && in_array($post->post_type, ['product', 'page', 'post'], true)) {
        changed("$post->post_type:$post->ID");
    }
}

function option_changed(string $name): void
{
    if (preg_match(SHOP_OPTIONS, $name)) {
        changed('all');
    } elseif (preg_match(DELIVERY_OPTIONS, $name)) {
        changed('delivery');
    }
}

/** Notes a change, and returns all those of this request. */
function changed(string ...$changes): array
{
    static $noted = [];
    $noted += array_fill_keys($changes, true);
    return $changes ? [] : array_keys($noted);
}

function send_changes(): void
{
    $changes = changed();
    if (!$changes || !can_sign()) {
        return;
    }
    // A sale changes the stock, and the customer at the checkout should not wait for the service.
    if (function_exists('fastcgi_finish_request')) {
        fastcgi_finish_request();
    }
    keep($changes);
    if (wp_next_scheduled('callgate_retry') < time()) { // else the service has just failed
        report();
    }
}

/** A row for each request, so that two at once cannot overwrite each other. */
function keep(array $changes): void
{
    add_option(UNSENT . wp_generate_uuid4(), bounded($changes), '', false);
}

/** Sends what is still unsent. With nothing, it tells the service that notices can be relied on. */
function report(): void
{
    global $wpdb;
    if (!can_sign()) {
        return;
    }
    $names = $wpdb->get_col($wpdb->prepare(
        "SELECT option_name FROM $wpdb->options WHERE option_name LIKE %s LIMIT %d",
        $wpdb->esc_like(UNSENT) . '%',
        MOST_CHANGES
    ));
    $changes = array_merge([], ...array_map(fn ($name) => (array) get_option($name, []), $names));
    $sent = notify(bounded($changes)) === '';
    if (!$sent && $changes) {
        keep($changes);
    }
    array_map('delete_option', $names);
    wp_clear_scheduled_hook('callgate_retry');
    if (!$sent || count($names) === MOST_CHANGES) {
        wp_schedule_single_event(time() + MINUTE_IN_SECONDS, 'callgate_retry');
    }
}

function bounded(array $changes): array
{
    $changes = array_values(array_unique($changes));
    return count($changes) > MOST_CHANGES ? ['all'] : $changes;
}
