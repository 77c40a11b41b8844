"""Small payloads, in the shape that GitHub sends."""

NOON = "2026-05-04T12:00:00Z"
MAINTAINER = {"login": "maintainer", "type": "User"}
BOT = {"login": "formatter[bot]", "type": "Bot"}
ISSUE = {
    "number": 42,
    "title": "Round totals",
    "body": "To cents.",
    "user": {"login": "reader"},
    "updated_at": NOON,
}
REPOSITORY = {"id": 7, "full_name": "shop/cart", "default_branch": "trunk", "private": False}


def delivery(action="", **fields):
    payload = {"repository": REPOSITORY, "installation": {"id": 3}, "sender": MAINTAINER, **fields}
    return {"action": action, **payload} if action else payload


def labelled(name="gatecrew", action="labeled", **fields):
    return delivery(action, **{"issue": ISSUE, "label": {"name": name}, **fields})


def commented(body, action="created", **fields):
    return delivery(
        action, **{"issue": ISSUE, "comment": {"id": 9, "body": body, "created_at": NOON}, **fields}
    )
