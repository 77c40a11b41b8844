"""Holds what passed between an App and the simulator to GitHub's published OpenAPI descriptions."""

import functools
import json

from jsonschema import Draft202012Validator, FormatChecker
from jsonschema.exceptions import best_match

from tests.packages import npm_package

REST = "@octokit/openapi@24.0.0"
WEBHOOKS = "@octokit/openapi-webhooks@12.1.0"

# The description is of version 2022-11-28, and lists few of the refusals that any route can give.
DROPPED = {"2026-03-10": "merge_commit_sha"}
ANY_REFUSAL = {"$ref": "#/components/schemas/basic-error"}
ENTERPRISE = {"$ref": "#/components/schemas/enterprise"}
NOT_IN_IT = ("git", "storage", "page", "/graphql")
ANNOTATIONS = ("description", "title", "example", "examples", "discriminator")
_fitting = set()


def check(requests, *, mistakes_allowed=False):
    """Every route exists, and every query, body and reply fits it.

    With `mistakes_allowed`, a request that was refused need not fit: only the refusal must.
    """
    breaches = (
        f"{each.method} {each.path} ({each.status}): {breach}"
        for each in requests
        for breach in _breaches(each, excused=mistakes_allowed and each.status >= 400)
    )
    _report(breaches)


def check_deliveries(deliveries):
    _report(
        f"{each.event}.{each.action}: {breach}"
        for each in deliveries
        for breach in _misfits(_webhook_validator(each.event, each.action), each.payload, "payload")
    )


def _report(breaches):
    if found := list(dict.fromkeys(breaches)):
        raise AssertionError("\n".join(["Not as GitHub describes it:", *found[:20]]))


def _breaches(exchange, excused):
    if exchange.route in NOT_IN_IT:
        return
    key = (exchange.route, exchange.method.lower())
    if exchange.route is None:
        yield from [] if excused else ["the simulator has no such route"]
    elif key[1] not in _description(REST)["paths"].get(key[0], {}):
        yield "GitHub has no such route"
    else:
        if not excused:
            yield from _request_breaches(key, exchange)
        if not exchange.injected:
            yield from _reply_breaches(key, exchange)


def _request_breaches(key, exchange):
    parameters, body = _request_schemas(*key)
    for name, value in exchange.query.items():
        if name not in parameters:
            yield f"there is no query parameter {name!r}"
        elif parameters[name].get("type") == "integer" and not value.isdecimal():
            yield f"query parameter {name!r} is not a number"
        elif value not in parameters[name].get("enum", [value]):
            yield f"query parameter {name!r} cannot be {value!r}"
    if body and exchange.content:
        yield from _misfits(body, exchange.body, "request")
        # GitHub ignores a field that it does not know, so a misspelt one would fail silently.
        if isinstance(exchange.body, dict) and (known := body.schema.get("properties")):
            yield from (f"there is no field {name!r}" for name in exchange.body if name not in known)


def _reply_breaches(key, exchange):
    dropped = DROPPED.get(exchange.headers.get("x-github-api-version"))
    validator = _reply_validator(*key, exchange.status, dropped)
    if validator is None:
        yield "that status is not one of this route's"
    elif not isinstance(exchange.response, bytes):
        yield from _misfits(validator, exchange.response, "reply")


def _misfits(validator, value, name):
    # A story reads the same repository and issue many times over.
    if (known := (id(validator), json.dumps(value))) in _fitting:
        return
    errors = list(validator.iter_errors(value))
    if not errors:
        _fitting.add(known)
    for error in errors:
        cause = best_match([error])
        yield f"{name}{cause.json_path[1:]}: {cause.message[-200:]}"


@functools.cache
def _description(package):
    return json.loads((npm_package(package) / "generated" / "api.github.com.json").read_bytes())


@functools.cache
def _request_schemas(path, method):
    operation = _description(REST)["paths"][path][method]
    parameters = [_follow(REST, each) for each in operation.get("parameters", [])]
    query = {each["name"]: each["schema"] for each in parameters if each["in"] == "query"}
    body = operation.get("requestBody")
    return query, body and _validator(REST, body["content"]["application/json"]["schema"])


@functools.cache
def _reply_validator(path, method, status, dropped):
    described = _description(REST)["paths"][path][method]["responses"].get(str(status))
    if described is None and status < 300:
        return None
    content = _follow(REST, described or {}).get("content", {}).get("application/json")
    unstated = {"type": "null"} if status in (204, 302, 304) else ANY_REFUSAL
    return _validator(REST, content["schema"] if content else unstated, dropped)


@functools.cache
def _webhook_validator(event, action):
    name = "-".join(filter(None, (event, action))).replace("_", "-")
    body = _description(WEBHOOKS)["webhooks"][name]["post"]["requestBody"]
    return _validator(WEBHOOKS, body["content"]["application/json"]["schema"])


def _follow(package, node):
    if "$ref" not in node:
        return node
    return functools.reduce(dict.get, node["$ref"].split("/")[1:], _description(package))


def _validator(package, schema, dropped=None):
    def plain(node):
        """One operation's schema alone, as JSON Schema: references followed, and `nullable` spelled out."""
        if isinstance(node, list):
            return [plain(each) for each in node]
        if not isinstance(node, dict):
            return node
        node = _follow(package, node)
        result = {key: plain(value) for key, value in node.items() if key not in (*ANNOTATIONS, "properties")}
        if "properties" in node:
            result["properties"] = {name: plain(each) for name, each in node["properties"].items()}
        if "required" in node:
            result["required"] = [name for name in node["required"] if name != dropped]
        if "merge_queue_entry" in node.get("enum", []):  # one list of an App's events lacks a newer one
            result["enum"] = [*node["enum"], "merge_group"]
        if "oneOf" in node:  # GitHub's alternatives overlap: its own examples fit several
            result["anyOf"] = result.pop("oneOf")
        if ENTERPRISE in node.get("allOf", []):  # an installation's account is a user or this, never both
            result["anyOf"] = result.pop("allOf")
        return {"if": {"type": "null"}, "else": result} if result.pop("nullable", False) else result

    return Draft202012Validator(plain(schema), format_checker=FormatChecker(["date-time"]))
