"""The OpenAPI description, made from the types that the routes read and write."""

from importlib.metadata import version
from typing import Any, get_args

import msgspec

from stream_tagger.events import Utterance
from stream_tagger.formats import RECOGNISERS
from stream_tagger.kafka.replies import Refusal
from stream_tagger.web.calls import CallList, CallView
from stream_tagger.web.channel import Outcome
from stream_tagger.web.routes import CallQuery, ListQuery, Status

_Json = dict[str, Any]

_TYPES = {
    "events": Utterance | list[Utterance],
    "refusal": Refusal,
    "calls": CallList,
    "call": CallView,
    "status": Status,
}
_CHANNEL_PARAMETERS = {
    "conversation_id": {"type": "string", "description": "For messages that name none."},
    "speaker": {"type": "string", "description": "For messages that name none."},
    "format": {
        "enum": ["json", *RECOGNISERS],
        "description": "With a recogniser's name, send its own messages and get their labels.",
    },
}


def description() -> _Json:
    # msgspec describes no union of two structs, so that one is put together here.
    members = get_args(Outcome)
    found, components = msgspec.json.schema_components(
        [*_TYPES.values(), *members], ref_template="#/components/schemas/{name}"
    )
    schemas = dict(zip(_TYPES, found, strict=False))
    outcomes = {"type": "array", "items": {"anyOf": list(found[len(_TYPES) :])}}
    refused = _body("The request is refused.", schemas["refusal"])
    channel = _parameters({"properties": _CHANNEL_PARAMETERS})

    def get(name: str, summary: str, parameters: list[_Json], responses: _Json) -> _Json:
        responses = responses | {"default": refused}
        operation = {"operationId": name, "summary": summary, "parameters": parameters}
        return {"get": operation | {"responses": responses}}

    events = {
        "operationId": "labelEvents",
        "summary": "Label an event, or an array of events in order",
        "parameters": channel,
        "requestBody": _body("An event or an array.", schemas["events"]) | {"required": True},
        "responses": {
            "200": _body("For each event: its label, null, or why it was refused.", outcomes),
            "default": _body(
                "Every event was refused, or the request was.",
                {"anyOf": [outcomes, schemas["refusal"]]},
            ),
        },
    }
    paths = {
        "/v1/events": {"post": events},
        "/v1/stream": get(
            "streamEvents",
            "A WebSocket: each message gets one reply, in order",
            channel,
            {"101": {"description": "An event gets its label, null or a refusal."}},
        ),
        "/v1/calls": get(
            "listCalls",
            "List the live calls",
            _parameters(_schema_of(ListQuery)),
            {"200": _body("The calls.", schemas["calls"])},
        ),
        "/v1/call": get(
            "readCall",
            "Read one live call, with its summary",
            _parameters(_schema_of(CallQuery)),
            {
                "200": _body("The turns from `first_seq` on.", schemas["call"]),
                "204": {"description": "The call is still at `revision`."},
            },
        ),
        "/v1/status": get(
            "readStatus", "Say how it runs", [], {"200": _body("The status.", schemas["status"])}
        ),
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "stream-tagger", "version": version("stream-tagger")},
        "paths": paths,
        "security": [{}, {"token": []}],
        "components": {
            "schemas": components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _schema_of(query: type) -> _Json:
    schema: _Json = msgspec.json.schema_components([query])[1][query.__name__]
    return schema


def _parameters(query: _Json) -> list[_Json]:
    required = query.get("required", ())
    return [
        {"name": name, "in": "query", "required": name in required, "schema": schema}
        for name, schema in query["properties"].items()
    ]


def _body(description: str, schema: _Json) -> _Json:
    return {"description": description, "content": {"application/json": {"schema": schema}}}
