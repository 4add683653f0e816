"""The proxy that the environment names for an address."""

from base64 import b64encode
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

from yarl import URL


def proxy_for(address: str) -> str | None:
    """As HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY say. This machine is always reached directly."""
    url, proxies = urlsplit(address), getproxies()
    proxy = (proxies.get(url.scheme) or proxies.get("all") or "").strip()
    local = url.hostname in ("localhost", "::1", "0.0.0.0") or str(url.hostname).startswith("127.")
    if not proxy or local or proxy_bypass(url.netloc):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def proxy_problem(proxy: str) -> str | None:
    """Never quotes the address, which may hold a password."""
    variables = "the proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY"
    try:
        url = URL(proxy)
        sound = url.host and url.port != 0 and "@" not in url.path_qs + url.fragment
    except ValueError:
        sound = False
    if not sound:
        return f"{variables} is no web address. Write it like http://name:password@host:3128, with %-escapes."
    if url.scheme not in ("http", "https"):
        return f"{variables} is not an HTTP proxy. Name one that is, or list this host in NO_PROXY."
    return None


def passwords_in(proxy: str) -> list[str]:
    """The proxy's password in each form that an error page may show."""
    credentials = proxy.partition("://")[2].rpartition("@")[0]
    password = credentials.partition(":")[2]
    forms = [password, unquote(password), b64encode(unquote(credentials).encode()).decode()]
    return forms if password else []
