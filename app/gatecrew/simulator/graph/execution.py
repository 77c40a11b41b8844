"""Checks a query against the schema, runs it, and words its errors as GitHub does."""

from functools import cache
from importlib.resources import files

from graphql import DocumentNode, GraphQLError, build_schema, execute_sync, parse, validate

from gatecrew.simulator.graph.nodes import PagingError, root
from gatecrew.simulator.refusal import Json, Refused
from gatecrew.simulator.routes import Call

SCHEMA = build_schema(files(__package__).joinpath("schema.graphql").read_text("utf-8"))
_ERROR_TYPES = {403: "FORBIDDEN", 404: "NOT_FOUND", 422: "UNPROCESSABLE"}


def run(call: Call, query: str, variables: Json | None) -> Json:
    try:
        document = _checked(query)
    except GraphQLError as error:
        call.exchange.route = None  # GitHub may have what the simulator lacks
        return {"errors": [{"message": error.message}]}
    result = execute_sync(SCHEMA, document, root(call), variable_values=variables)
    errors = [_worded(error) for error in result.errors or ()]
    return {name: part for name, part in (("data", result.data), ("errors", errors)) if part}


@cache
def _checked(query: str) -> DocumentNode:
    document = parse(query)
    for error in validate(SCHEMA, document):
        raise error
    return document


def _worded(error: GraphQLError) -> Json:
    cause = error.original_error
    if isinstance(cause, Refused):
        return {"type": _ERROR_TYPES[cause.status], "path": error.path, "message": str(cause)}
    if isinstance(cause, PagingError):
        return {"type": cause.kind, "path": error.path, "message": cause.message}
    if error.path:
        raise cause or error  # a fault in the simulator
    return {"message": error.message}
