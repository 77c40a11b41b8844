"""GraphQL's one route. As on GitHub, a refusal is a 200 with `errors`."""

from typing import Any

from pydantic import BaseModel

from gatecrew.simulator.refusal import Json
from gatecrew.simulator.routes import TOKEN, Call, route


class Request(BaseModel):
    query: str
    variables: dict[str, Any] | None = None


@route("POST", "/graphql", TOKEN)
def answer(call: Call) -> Json:
    from gatecrew.simulator.graph import execution  # slow to import, and many stories never ask

    request = call.body(Request, nullable=("variables", "operationName"))
    return execution.run(call, request.query, request.variables)
