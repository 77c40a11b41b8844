"""The fixtures hold every test to the description. These show that doing so can fail."""

import copy
from dataclasses import replace

import pytest

from gatecrew.simulator.routes import ROUTES
from tests.simulator import contract


def test_every_route_is_one_of_githubs():
    paths = contract._description(contract.REST)["paths"]
    invented = [each.path for each in ROUTES if each.method.lower() not in paths.get(each.path, {})]
    assert invented == ["/graphql"]


def test_an_unknown_route_is_seen(github, api):
    assert api.get("releases").status_code == 404

    assert [each.path for each in github.requests.unknown] == ["/repos/acme/shop/releases"]
    with pytest.raises(AssertionError, match="no such route"):
        contract.check(github.requests)


def test_each_kind_of_breach_is_caught(github, issue, api):
    api.post("issues/1/comments", json={"body": "Hello"})
    [good] = github.requests
    contract.check([good])
    breaches = {
        "request.body: 7 is not of type": {"body": {"body": 7}},
        "no field 'draft'": {"body": {"body": "Hello", "draft": True}},
        "no query parameter 'sort'": {"query": {"sort": "created"}},
        "not one of this route's": {"status": 200},
        "'id' is a required": {
            "response": {name: good.response[name] for name in good.response.keys() - {"id"}}
        },
        "reply.user.id: None is not": {
            "response": good.response | {"user": good.response["user"] | {"id": None}}
        },
        "is not a 'date-time'": {"response": good.response | {"created_at": "today"}},
    }
    for message, change in breaches.items():
        with pytest.raises(AssertionError, match=message):
            contract.check([replace(good, **change)])


def test_a_wrong_payload_is_caught(github, issue):
    [good] = github.deliveries.of("issues.opened")
    payload = copy.deepcopy(good.payload)
    del payload["issue"]["title"]

    with pytest.raises(AssertionError, match="'title' is a required property"):
        contract.check_deliveries([replace(good, payload=payload)])
