"""JSON responses, and the HTTP status of each kind of refusal."""

import msgspec
from aiohttp import web

from stream_tagger.kafka.replies import Refusal

STATUSES = {
    "unauthorised": 401,
    "forbidden": 403,
    "not_found": 404,
    "too_slow": 408,
    "too_large": 413,
    "busy": 429,
    "internal": 500,
    "unavailable": 503,
    "timeout": 504,
}
"""Any other kind is a 400."""


def json_response(content: object, status: int = 200) -> web.Response:
    body = msgspec.json.encode(content) + b"\n"
    return web.Response(body=body, status=status, content_type="application/json")


def refusal_response(reason: str, kind: str) -> web.Response:
    return json_response(Refusal(reason, kind), STATUSES.get(kind, 400))
