"""Fills the HTML templates. A page holds its own style and script, and the browser may run no other."""

import base64
import hashlib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from starlette.responses import HTMLResponse

from gatecrew.render import words
from gatecrew.render.defuse import legible, revealed
from gatecrew.web.markup import html_of


@cache
def _asset(name: str) -> Markup:
    return Markup(files("gatecrew").joinpath("templates/pages", name).read_text("utf-8"))


@cache
def _policy() -> str:
    style, script = (
        base64.b64encode(hashlib.sha256(_asset(name).encode()).digest()).decode()
        for name in ("style.css", "live.js")
    )
    return (
        f"default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; img-src data:; "
        "connect-src 'self'; base-uri 'none'; frame-ancestors 'none'"
    )


def _seen(value: object) -> object:
    return legible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("gatecrew", "templates/pages"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        finalize=_seen,
    )
    templates.globals["asset"] = _asset
    templates.filters.update(
        markdown=html_of,
        revealed=revealed,
        cost=words.cost,
        counted=words.counted,
        dollars=words.dollars,
        duration=words.duration,
        rounded=words.rounded,
    )
    return templates


def page(
    template: str, values: Mapping[str, object], status: int = 200, *, posts_to: str = "'self'"
) -> HTMLResponse:
    headers = {
        "Content-Security-Policy": f"{_policy()}; form-action {posts_to}",
        "Referrer-Policy": "strict-origin",  # the set-up page's path is a secret
        "Cache-Control": "no-store",
        "X-Content-Type-Options": "nosniff",
        "X-Robots-Tag": "noindex",
    }
    return HTMLResponse(_templates().get_template(template).render(values), status, headers)
