"""How every HTTP client here reaches a host: by which proxy, and trusting which certificates."""

import ipaddress
import urllib.request
from functools import cache
from ssl import SSLContext
from urllib.parse import urlsplit


def proxy_for(url: object) -> str | None:
    """The proxy's URL: that of `http_proxy` or `https_proxy`, else `all_proxy`, unless `no_proxy`.

    With none of these set, the system's settings count on macOS and Windows.
    """
    target = urlsplit(str(url))
    proxies = urllib.request.getproxies()
    if not (proxy := (proxies.get(target.scheme) or proxies.get("all", "")).strip()):
        return None
    host, port = target.hostname or "", target.port or (443 if target.scheme == "https" else 80)
    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    exempt = proxies.get("no", "").lower().replace(",", " ").split()
    if urllib.request.proxy_bypass(address) or any(_covers(entry, host) for entry in exempt):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _covers(entry: str, host: str) -> bool:
    """The entries that curl or Go read and urllib does not: `*`, `*.corp`, `10.0.0.0/8`, `::1`."""
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False)
    except ValueError:
        return entry == host or (entry.startswith("*") and host.endswith(entry[1:]))


@cache
def certificates() -> SSLContext:
    """`SSL_CERT_FILE`, else the system's. Python's own default has none in python.org's macOS."""
    import httpx2

    return httpx2.create_ssl_context()
