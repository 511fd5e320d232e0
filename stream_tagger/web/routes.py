"""The gateway's routes."""

import asyncio
from pathlib import Path
from typing import Annotated

import msgspec
from aiohttp import WSCloseCode, web

from stream_tagger.errors import BadInputError
from stream_tagger.groups import GROUPS
from stream_tagger.kafka.replies import Refusal
from stream_tagger.web.backend import Backend
from stream_tagger.web.calls import MAX_CALLS, LiveCalls
from stream_tagger.web.channel import Channel
from stream_tagger.web.guard import Guard, Handler
from stream_tagger.web.responses import STATUSES, json_response, refusal_response
from stream_tagger.web.settings import MAX_MESSAGE_BYTES, STALLED_SECONDS, Settings
from stream_tagger.web.stream import Stream

_STATIC = Path(__file__).with_name("static")


class Status(msgspec.Struct):
    broker: bool
    """Whether the labels come from workers on Kafka. Only then are there live calls."""
    groups: tuple[str, ...] = GROUPS


class ListQuery(msgspec.Struct):
    search: str = ""
    group: str = ""
    limit: Annotated[int, msgspec.Meta(ge=0, le=MAX_CALLS)] = 100


class CallQuery(msgspec.Struct):
    conversation_id: str
    first_seq: int = 0
    revision: int | None = None


def application(settings: Settings, backend: Backend, calls: LiveCalls | None) -> web.Application:
    guard, routes = Guard(settings), _Routes(backend, calls, settings.format)
    app = web.Application(middlewares=[guard.check, _refusals], client_max_size=MAX_MESSAGE_BYTES)
    app.on_response_prepare.append(guard.add_headers)
    app.on_shutdown.append(routes.close_sockets)
    app.add_routes(
        [
            web.post("/v1/events", routes.events),
            web.get("/v1/stream", routes.stream),
            web.get("/v1/calls", routes.calls),
            web.get("/v1/call", routes.call),
            web.get("/v1/status", routes.status),
            web.get("/healthz", routes.status),
            web.get("/openapi.json", _openapi),
            web.get("/", _page),
            web.static("/static", _STATIC),
        ]
    )
    return app


@web.middleware
async def _refusals(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except BadInputError as error:
        return refusal_response(str(error), error.kind)
    except msgspec.ValidationError as error:
        return refusal_response(f"the query is not valid: {error}", "invalid")
    except web.HTTPRequestEntityTooLarge:
        reason = f"the body is past the limit of {MAX_MESSAGE_BYTES:,} bytes"
        return refusal_response(reason, "too_large")
    except web.RequestPayloadError:
        return refusal_response("the body does not match its headers", "malformed")
    except web.HTTPNotFound:
        return refusal_response("there is no such route: see /openapi.json", "not_found")


async def _page(request: web.Request) -> web.FileResponse:
    return web.FileResponse(_STATIC / "index.html")


async def _openapi(request: web.Request) -> web.Response:
    from stream_tagger.web.openapi import description  # it describes this module's types

    return json_response(description())


class _Routes:
    def __init__(self, backend: Backend, calls: LiveCalls | None, default_format: str) -> None:
        self._backend = backend
        self._calls = calls
        self._format = default_format
        self._sockets: set[web.WebSocketResponse] = set()

    async def events(self, request: web.Request) -> web.Response:
        channel = Channel(self._backend, request.query, self._format)
        try:
            async with asyncio.timeout(STALLED_SECONDS):
                body = await request.read()
        except (TimeoutError, ConnectionError):
            return refusal_response(f"the body did not come in {STALLED_SECONDS} s", "too_slow")
        replies = await channel.accept(body.removeprefix(b"\xef\xbb\xbf"))
        held = await channel.close()
        outcome = await channel.outcome(replies)
        outcomes = [*(outcome if isinstance(outcome, list) else [outcome]), *held]
        refusals = [each for each in outcomes if isinstance(each, Refusal)]
        all_refused = refusals and len(refusals) == len(outcomes)
        return json_response(outcomes, STATUSES.get(refusals[0].kind, 400) if all_refused else 200)

    async def stream(self, request: web.Request) -> web.StreamResponse:
        channel = Channel(self._backend, request.query, self._format)
        socket = web.WebSocketResponse(max_msg_size=MAX_MESSAGE_BYTES + 1, compress=False)
        if not socket.can_prepare(request):
            raise BadInputError("this route is a WebSocket; over plain HTTP, POST to /v1/events")
        await socket.prepare(request)
        self._sockets.add(socket)
        try:
            await Stream(socket, channel).run()
        finally:
            self._sockets.remove(socket)
            await channel.close()
        return socket

    async def close_sockets(self, app: web.Application) -> None:
        closing = [
            socket.close(code=WSCloseCode.GOING_AWAY, drain=False) for socket in self._sockets
        ]
        await asyncio.gather(*closing)

    async def status(self, request: web.Request) -> web.Response:
        return json_response(Status(broker=self._calls is not None))

    async def calls(self, request: web.Request) -> web.Response:
        query = msgspec.convert(dict(request.query), ListQuery, strict=False)
        return json_response(self._live().listing(query.search, query.group, query.limit))

    async def call(self, request: web.Request) -> web.Response:
        query = msgspec.convert(dict(request.query), CallQuery, strict=False)
        revision = self._live().revision(query.conversation_id)
        if revision is None:
            raise BadInputError("no live call has that id", "not_found")
        if revision == query.revision:
            return web.Response(status=204)
        return json_response(self._live().view(query.conversation_id, query.first_seq))

    def _live(self) -> LiveCalls:
        if self._calls is None:
            raise BadInputError("live calls need --broker", "not_found")
        return self._calls
