"""What GitHub reads into people's text: mentions, closing keywords, pictures and suggestions."""

import html
import re
from collections.abc import Callable
from html.parser import HTMLParser

from markdown_it import MarkdownIt

_MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_INERT = {"code", "pre", "a"}
_MENTION = re.compile(r"(?<![\w`/])@([a-z0-9][a-z0-9-]*(?:/[a-z0-9][\w-]*)?)", re.I | re.A)
_CLOSING = re.compile(
    r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+"
    r"(?:(?P<short>[\w.-]+/[\w.-]+)?#|GH-|https?://[^/\s]+/(?P<long>[\w.-]+/[\w.-]+)/issues/)(?P<number>\d+)\b",
    re.I | re.A,
)
_PICTURE = re.compile(r"""(<img\b[^>]*?\ssrc=)(?:"([^"]*)"|'([^']*)')""", re.I)


class _LiveText(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._depth = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a" and not self._depth and "/issues/" in (address := dict(attrs).get("href") or ""):
            self.pieces.append(address)
        self._depth += tag in _INERT

    def handle_endtag(self, tag: str) -> None:
        self._depth = max(0, self._depth - (tag in _INERT))

    def handle_data(self, data: str) -> None:
        self.pieces.append("…" if self._depth else data)


def live_text(markdown: str) -> list[str]:
    """The text outside code, links and HTML comments.

    GitHub reads the rendered page, so neither a backslash nor an entity defuses anything.
    """
    parser = _LiveText()
    parser.feed(_MARKDOWN.render(markdown))
    parser.close()
    return parser.pieces


def mentions(markdown: str) -> list[str]:
    if "@" not in markdown and "&" not in markdown:
        return []
    return list(dict.fromkeys(name for piece in live_text(markdown) for name in _MENTION.findall(piece)))


def closed_by(text: str, repository: str) -> set[int]:
    """The numbers, in that repository, that follow a closing keyword in plain text."""
    return {
        int(match["number"])
        for match in _CLOSING.finditer(text)
        if (match["short"] or match["long"] or repository).lower() == repository.lower()
    }


def rendered(markdown: str, shown: Callable[[str], str]) -> str:
    """`shown` gives the address that a picture is loaded from."""
    return _PICTURE.sub(
        lambda match: f'{match[1]}"{html.escape(shown(html.unescape(match[2] or match[3] or "")))}"',
        _MARKDOWN.render(markdown),
    )


def suggestion(markdown: str) -> str | None:
    fences = (token for token in _MARKDOWN.parse(markdown) if token.type == "fence")
    return next((fence.content for fence in fences if fence.info.strip() == "suggestion"), None)
