<?php
/** Settings, Callgate. */

namespace Callgate;

defined('ABSPATH') || exit;

add_action('admin_menu', function (): void {
    add_options_page('Callgate', 'Callgate', 'manage_options', 'callgate', __NAMESPACE__ . '\settings_page');
});

add_action('admin_init', function (): void {
    register_setting('callgate', 'callgate_url', ['sanitize_callback' => __NAMESPACE__ . '\checked_url']);
    register_setting('callgate', 'callgate_secret', ['sanitize_callback' => __NAMESPACE__ . '\checked_secret']);
});

add_filter('plugin_action_links_' . plugin_basename(PLUGIN_FILE), function (array $links): array {
    $url = esc_url(admin_url('options-general.php?page=callgate'));
    return array_merge(["<a href=\"$url\">Settings</a>"], $links);
});

function checked_url($typed): string
{
    $url = preg_replace('~(/widget\.js)?/*$~', '', trim((string) $typed), 1);
    $own_machine = '(?:localhost|127\.0\.0\.1|\[::1\])';
    if ($url === '' || preg_match("~^(?:https://[\w.-]+|http://$own_machine)(?::\d+)?(?:/[\w./-]*)?$~iD", $url)) {
        return $url;
    }
    add_settings_error('callgate_url', 'callgate_url', 'The address must look like https://chat.shop.example.');
    return service_url();
}

/** The page never shows the secret, so an empty field keeps it. */
function checked_secret($typed): string
{
    $secret = trim((string) $typed);
    if (strlen($secret) >= SHORTEST_SECRET) {
        return $secret;
    }
    if ($secret !== '') {
        add_settings_error('callgate_secret', 'callgate_secret', 'The secret has 32 characters or more.');
    }
    return (string) get_option('callgate_secret', '');
}

function settings_page(): void
{
    $problem = can_sign() ? notify([]) : 'Give the address and the secret.';
    ?>
    <div class="wrap">
        <h1>Callgate</h1>
        <div class="notice inline notice-<?php echo $problem ? 'warning' : 'success'; ?>">
            <p><?php echo esc_html($problem ?: 'Connected. The service accepts what this site signs.'); ?></p>
        </div>
        <form method="post" action="options.php">
            <?php settings_fields('callgate'); ?>
            <table class="form-table" role="presentation">
                <tr>
                    <th scope="row"><label for="callgate_url">Address of the service</label></th>
                    <td>
                        <input id="callgate_url" name="callgate_url" type="url" class="regular-text"
                            placeholder="https://chat.shop.example" value="<?php echo esc_attr(service_url()); ?>">
                        <p class="description">
                            Its <code>CALLGATE_ORIGINS</code> must list <code><?php echo esc_html(home_url()); ?></code>.
                        </p>
                    </td>
                </tr>
                <tr>
                    <th scope="row"><label for="callgate_secret">Secret</label></th>
                    <td>
                        <?php if (defined('CALLGATE_SECRET')) : ?>
                            <p>Set in <code>wp-config.php</code>.</p>
                        <?php else : ?>
                            <input id="callgate_secret" name="callgate_secret" type="password" class="regular-text"
                                autocomplete="new-password" placeholder="<?php echo secret() ? 'Saved' : ''; ?>">
                            <p class="description">The service's <code>CALLGATE_SECRET</code>.</p>
                        <?php endif; ?>
                    </td>
                </tr>
            </table>
            <?php submit_button(); ?>
        </form>
    </div>
    <?php
}
