<?php
/** The service: its address, its secret, and what is signed for it. */

namespace Callgate;

defined('ABSPATH') || exit;

const SHORTEST_SECRET = 32;
const NOTICE_SECONDS = 600;

function service_url(): string
{
    return (string) get_option('callgate_url', '');
}

function secret(): string
{
    return (string) (defined('CALLGATE_SECRET') ? CALLGATE_SECRET : get_option('callgate_secret', ''));
}

function can_sign(): bool
{
    return service_url() !== '' && strlen(secret()) >= SHORTEST_SECRET;
}

/** A JSON Web Token, signed with HS256. */
function sign(array $claims, int $seconds): string
{
    $encode = fn (string $bytes): string => rtrim(strtr(base64_encode($bytes), '+/', '-_'), '=');
    $claims['exp'] = time() + $seconds;
    $body = $encode('{"alg":"HS256","typ":"JWT"}') . '.' . $encode(wp_json_encode($claims));
    return $body . '.' . $encode(hash_hmac('sha256', $body, secret(), true));
}

/** Tells the service of these changes. Returns what went wrong, or '' once it has them. */
function notify(array $changed): string
{
    $token = sign(['aud' => 'hooks/changes', 'changed' => $changed], NOTICE_SECONDS);
    $reply = wp_remote_post(service_url() . '/hooks/changes', [
        'headers' => ['Content-Type' => 'application/json'],
        'body' => wp_json_encode(['token' => $token]),
        'timeout' => 3,
        'redirection' => 0,
    ]);
    if (is_wp_error($reply)) {
        return 'The service cannot be reached: ' . $reply->get_error_message();
    }
    $status = (int) wp_remote_retrieve_response_code($reply);
    if ($status === 401) {
        return 'The service has another secret, or its clock differs by over 10 minutes.';
    }
    $answer = json_decode(wp_remote_retrieve_body($reply), true);
    if ($status !== 200 || $answer !== ['status' => 'ok']) {
        return "The address answers with HTTP $status, and takes no notice. "
            . 'Check it, and run `callgate shop doctor` on the server.';
    }
    return '';
}
