"""The OpenAPI document, from the operations and their msgspec types."""

from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import Any

import msgspec

from streamer.core.json_text import as_json
from streamer.core.observations import MODEL_NAME, Observation
from streamer.web import examples
from streamer.web.access import Right
from streamer.web.api import Operation
from streamer.web.bodies import MAX_BYTES
from streamer.web.parameters import parameters
from streamer.web.responses import Failure

Json = dict[str, Any]

_MODEL = {
    "name": "model",
    "in": "path",
    "required": True,
    "schema": {"type": "string", "pattern": f"^{MODEL_NAME.pattern}$"},
}
_FAILURES = {
    400: "Not valid HTTP, or the URL and headers are too long",
    401: "The token is missing or wrong",
    403: "The token may not write, or the request's Host or Origin is refused",
    404: "There is no such model or rule",
    408: "The body stopped coming",
    409: "The model, as it stands, cannot satisfy this",
    413: f"The body is over {MAX_BYTES >> 20} MiB, or has too many objects and arrays",
    415: "The body is compressed, or its type is not JSON",
    422: "A bad observation, definition or question",
    503: "The store or Kafka is away",
    504: "Kafka has the observations, but no worker has counted them",
}
_OBSERVATIONS = Observation | list[Observation]


def document(operations: Sequence[Operation], has_tokens: bool) -> Json:
    mentioned = (type_ for o in operations for type_ in (*_answers(o), o.query, o.body))
    types = [Failure, *dict.fromkeys(t for t in mentioned if t and not isinstance(t, str))]
    schemas, components = msgspec.json.schema_components(
        types, ref_template="#/components/schemas/{name}"
    )
    schema_of = dict(zip(types, schemas, strict=True))

    def component(struct: type[msgspec.Struct]) -> Json:
        found: Json = components[schema_of[struct]["$ref"].rpartition("/")[2]]
        return found

    paths: dict[str, Json] = {}
    for operation in operations:
        query = _query(operation.query, component(operation.query))
        paths.setdefault(operation.path, {})[operation.method.lower()] = {
            "operationId": operation.name,
            "tags": [_tag(operation)],
            "summary": operation.description.partition("\n")[0],
            "description": operation.description,
            "parameters": [*_in_path(operation), *query],
            **_request(operation, schema_of),
            "responses": _responses(operation, schema_of),
            "security": [{"token": []}] if has_tokens and operation.needs else [],
        }
        if operation.body and "{model}" in operation.path and "model" in _fields(operation):
            body = component(operation.body)
            body["required"].remove("model")
            body["properties"]["model"]["description"] = "If given, the same as in the path"
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "streamer",
            "version": version("streamer"),
            "description": "Live Bayesian beliefs for every coin and die in an event stream.",
        },
        "tags": [{"name": name} for name in ("Write", "Ask", "Ask with a body", "Operate")],
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _in_path(operation: Operation) -> list[Json]:
    names = [name for name in ("model", "rule") if f"{{{name}}}" in operation.path]
    if operation.method == "DELETE":  # what is to be deleted must be typed
        return [_MODEL | {"name": name} for name in names]
    return [_MODEL | {"name": n, "example": examples.in_path(operation.name, n)} for n in names]


def _fields(operation: Operation) -> tuple[str, ...]:
    return getattr(operation.body or operation.query, "__struct_fields__", ())


def _answers(operation: Operation) -> tuple[Any, ...]:
    return operation.answer if isinstance(operation.answer, tuple) else (operation.answer,)


def _tag(operation: Operation) -> str:
    if operation.needs is Right.WRITE:
        return "Write"
    if operation.body:
        return "Ask with a body"
    return "Ask" if operation.path.startswith("/v1/") else "Operate"


def _query(struct: type[msgspec.Struct], component: Json) -> Iterator[Json]:
    for name, once, repeated in dict.fromkeys(parameters(struct).values()):
        if once or repeated:
            field = component["properties"][name]
            schema = _as_text(field, as_list=not once)
            if (default := field.get("default")) not in (None, []):
                schema["default"] = default
            yield {
                "name": name,
                "in": "query",
                "description": field.get("description") or schema.get("description", ""),
                "required": name in component["required"],
                "schema": schema,
            }


def _as_text(field: Json, as_list: bool = False) -> Json:
    """Of the forms that a field has in JSON, the one that its query parameter has."""
    forms = field.get("anyOf", [field])
    if as_list:
        array = next(form for form in forms if form.get("type") == "array")
        return {**array, "items": _as_text(array["items"])}
    by_type = {form.get("type", "string"): form for form in forms if "$ref" not in form}
    return next(
        dict(by_type[t]) for t in ("string", "number", "integer", "boolean") if t in by_type
    )


def _request(operation: Operation, schema_of: dict[Any, Json]) -> Json:
    if not operation.body:
        return {}
    body = {"schema": schema_of[operation.body], "example": examples.body(operation.name)}
    content: Json = {"application/json": body}
    if operation.body == _OBSERVATIONS:
        line = as_json(examples.FLIP)
        lines = {"type": "string", "description": "JSON Lines: an observation on each line"}
        content["application/x-ndjson"] = {"schema": lines, "example": f"{line}\n" * 2}
    return {"requestBody": {"required": operation.needs is Right.WRITE, "content": content}}


def _responses(operation: Operation, schema_of: dict[Any, Json]) -> Json:
    answer: Json
    if isinstance(operation.answer, str):
        answer = {operation.answer: {"schema": {"type": "string"}}}
    else:
        forms = [schema_of[type_] for type_ in _answers(operation)]
        answer = {"application/json": {"schema": {"anyOf": forms} if forms[1:] else forms[0]}}
    possible = {
        401: operation.needs,
        404: "{" in operation.path or bool({"rule", "names"} & set(_fields(operation))),
        409: operation.path.startswith("/v1/"),
        503: operation.name != "healthz",
        504: operation.body == _OBSERVATIONS,
        **dict.fromkeys([408, 413, 415], operation.body),
    }
    failure = {"application/json": {"schema": schema_of[Failure]}}
    return {"200": {"description": "Done", "content": answer}} | {
        str(status): {"description": meaning, "content": failure}
        for status, meaning in _FAILURES.items()
        if possible.get(status, True)
    }
