<?php
/** Deleting the plugin deletes its settings, the secret among them, and any unsent changes. */

defined('WP_UNINSTALL_PLUGIN') || exit;

global $wpdb;
array_map('delete_option', $wpdb->get_col(
    "SELECT option_name FROM $wpdb->options WHERE option_name LIKE 'callgate\\_%'"
));
