<?php
/**
 * Plugin Name: Callgate
 * Description: Puts your shop assistant on the site, signs customers in to it, and tells it what has changed.
 * Version: 1.0
 * Requires at least: 6.1
 * Requires PHP: 7.4
 * License: MIT
 * Update URI: false
 */

namespace Callgate;

defined('ABSPATH') || exit;

const PLUGIN_FILE = __FILE__;

require __DIR__ . '/service.php';
require __DIR__ . '/settings.php';
require __DIR__ . '/widget.php';
require __DIR__ . '/changes.php';
