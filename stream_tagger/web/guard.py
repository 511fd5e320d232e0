"""Who may use the gateway: the Host name, the page's origin and the token."""

import hashlib
import hmac
import ipaddress
from collections.abc import Awaitable, Callable
from contextlib import suppress

from aiohttp import hdrs, web

from stream_tagger.web.responses import refusal_response
from stream_tagger.web.settings import Settings

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

_COOKIE = "stream-tagger"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_SIGN_IN = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Sign in</title>
<meta name="viewport" content="width=device-width"><link rel="icon" href="data:,">
<form><p>This gateway needs its token.</p>
<label>Token <input name="token" type="password" autofocus required></label>
<button>Sign in</button></form></html>"""


class Guard:
    def __init__(self, settings: Settings) -> None:
        names = ("localhost", settings.host, *settings.allowed_hosts)
        self._hosts = {_host_name(name) for name in names}
        self._origins = {origin.lower().rstrip("/") for origin in settings.allowed_origins}
        self._digest = _digest(settings.token) if settings.token else None

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get(hdrs.HOST, "").lower()
        if not self._expects(_host_name(host)):
            return refusal_response("unexpected Host name: add it with --allow-host", "forbidden")
        origin = request.headers.get(hdrs.ORIGIN)
        own_origins = (None, f"http://{host}", f"https://{host}")
        if origin not in own_origins and origin not in self._origins:
            return refusal_response("another origin: add it with --allow-origin", "forbidden")
        if request.method == hdrs.METH_OPTIONS:  # a browser's preflight carries no token
            return web.Response(status=204)
        if self._digest is None or request.path == "/healthz":
            return await handler(request)
        if not self._has_token(request, self._digest):
            refusal = (
                web.Response(status=401, text=_SIGN_IN, content_type="text/html")
                if request.path == "/"
                else refusal_response("send `Authorization: Bearer TOKEN`", "unauthorised")
            )
            refusal.headers[hdrs.WWW_AUTHENTICATE] = "Bearer"
            return refusal
        if request.path == "/" and "token" in request.query:
            # The page's own requests use the cookie, and the token leaves the address bar.
            onward = web.Response(status=303, headers={hdrs.LOCATION: "./"})
            onward.set_cookie(_COOKIE, self._digest, httponly=True, samesite="Lax")
            return onward
        return await handler(request)

    async def add_headers(self, request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(_HEADERS)
        if (origin := request.headers.get(hdrs.ORIGIN)) in self._origins:
            response.headers[hdrs.ACCESS_CONTROL_ALLOW_ORIGIN] = origin
            response.headers[hdrs.ACCESS_CONTROL_ALLOW_HEADERS] = "Authorization, Content-Type"

    def _expects(self, name: str) -> bool:
        # Another site can point a name of its own at this machine, but never an address.
        with suppress(ValueError):
            return name in self._hosts or bool(ipaddress.ip_address(name))
        return False

    @staticmethod
    def _has_token(request: web.Request, digest: str) -> bool:
        scheme, _, bearer = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
        offered = (
            _digest(bearer.strip() if scheme.lower() == "bearer" else ""),
            _digest(request.query.get("token", "")),
            request.cookies.get(_COOKIE, ""),
        )
        return any(offer.isascii() and hmac.compare_digest(offer, digest) for offer in offered)


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="surrogateescape")).hexdigest()


def _host_name(host: str) -> str:
    """Take the port and the brackets off."""
    host = host.lower()
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
