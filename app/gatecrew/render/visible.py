"""What a reader of rendered Markdown sees. A model is shown nothing else."""

import html
import re
from collections.abc import Sequence
from itertools import accumulate

from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from gatecrew.pipeline.intents import Task
from gatecrew.render.defuse import legible, one_line
from gatecrew.render.syntax import MARKUP, MAX_NESTING, VOID_TAGS, Writer, fence, parser, span

# GitHub prints these tags as text, so one that is never closed is a person naming it, and hides nothing.
_PRINTED = frozenset({"iframe", "script", "style", "title"})
_UNSHOWN = _PRINTED | {"math", "noscript", "rp", "svg", "template", "video"}
_HIDING = re.compile(
    r"""(?<![\w"'-])hidden\b(?!["'])|display\s*:\s*none|visibility\s*:\s*hidden|(?:font-size|opacity)\s*:\s*0(?!\.)""",
    re.IGNORECASE,
)
_SOURCE = re.compile(r"""(?<![\w-])src\s*=\s*["']?(https?://[^\s"'>]{1,2000})""", re.IGNORECASE)
_SPECK = re.compile(r"""(?<![\w-])(?:width|height)\s*=\s*["']?\d(?![\d%])""", re.IGNORECASE)
_MOST_PICTURES = 20
_AT_END = dict.fromkeys(("div", "li", "p", "summary", "tr"), "\n") | {"td": " ", "th": " "}
_FOOTNOTE = re.compile(r"\[\^([^\s\]]{1,100})\](:?)")


def visible(markdown: str) -> str:
    """The same Markdown less comments, alt text, titles, unused definitions, tags and unseen characters."""
    text = _written(markdown, cited=set())
    # A footnote shows only where the rest of the text cites it.
    if cited := {note[1] for note in _FOOTNOTE.finditer(text)}:
        text = _written(markdown, cited)
    return text


def task_of(title: str, body: str, author: str = "") -> Task:
    # GitHub shows a title as plain text, so only unseen characters can hide in it.
    return Task(title=one_line(title), body=visible(body), author=author, pictures=_pictures(body))


def _pictures(markdown: str) -> tuple[str, ...]:
    """The addresses of the images that a reader sees."""
    if "![" not in markdown and "<img" not in markdown.lower():
        return ()
    tags = MARKUP.finditer(_MARKDOWN.render(markdown.removeprefix("\ufeff"), {"cited": set()}))
    images = (tag["attributes"] for tag in tags if (tag["tag"] or "").lower() == "img")
    sources = (
        _SOURCE.search(image) for image in images if not _HIDING.search(image) and not _SPECK.search(image)
    )
    return tuple(dict.fromkeys(html.unescape(source[1]) for source in sources if source))[:_MOST_PICTURES]


def code_lines(markdown: str) -> set[int]:
    """The lines in code blocks, counted from 0."""
    blocks = (token for token in _MARKDOWN.parse(markdown, {"cited": set()}) if token.type == "fence")
    return {line for token in blocks for line in range(*token.map or (0, 0))}


def unquoted(markdown: str) -> str:
    """The visible words that are the writer's own: not quoted, code, struck out or folded away."""
    page = _MARKDOWN.render(markdown.removeprefix("\ufeff"), {"cited": set()})
    return _shown(
        page, _UNSHOWN | {"a", "blockquote", "code", "del", "details", "kbd", "pre", "q", "s", "table"}
    )


def _written(markdown: str, cited: set[str]) -> str:
    # Unseen characters go last. Taking them out first could turn what GitHub hid into code.
    tokens = _MARKDOWN.parse(markdown.removeprefix("\ufeff"), {"cited": cited})
    page = Writer(_inline, lambda content, info: html.escape(fence(content, info))).write(tokens)
    return legible(_shown(page, _UNSHOWN)).strip()


def _inline(tokens: Sequence[Token], _tag: str) -> str:
    """Markdown again, with its own text escaped as HTML, so that the only tags are the writer's."""
    brackets = (sign for token in tokens if token.type == "text" for sign in token.content if sign in "[]")
    if max(accumulate(brackets, _nesting, initial=0)) >= MAX_NESTING - 2:
        return ""  # past its limit the parser takes an image or a link for text
    parts = []
    ends = []
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        match token.type:
            case "link_open" if token.markup != "autolink":
                empty = following is not None and following.type == "link_close"
                ends.append(f"]({'' if empty else _address(token, 'href')})")
                parts.append("[")
            case "link_close" if token.markup != "autolink":
                parts.append(ends.pop())
            case _:
                parts.append(_piece(token))
    return "".join(parts)


def _nesting(depth: int, bracket: str) -> int:
    return depth + 1 if bracket == "[" else max(depth - 1, 0)


def _piece(token: Token) -> str:
    match token.type:
        case "html_inline":
            return token.content
        case "image":
            return f"![]({_address(token, 'src')})"
        case "code_inline":
            return html.escape(span(token.content))
        case "softbreak" | "hardbreak":
            return "\n"
        case "text":
            return html.escape(token.content)
        case "text_special":
            return html.escape(token.markup if token.info == "escape" else token.content)
        case _:
            return "" if token.markup == "autolink" else token.markup


def _address(token: Token, attribute: str) -> str:
    """An address shows on hover, so it stays, unless it is long or spells out words or unseen characters."""
    address = str(token.attrGet(attribute))
    if len(address) > 500 or address.count("%20") > 2:
        return ""
    decoded = _MARKDOWN.normalizeLinkText(address)
    return html.escape(address) if legible(decoded) == decoded else ""


def _shown(page: str, unshown: frozenset[str]) -> str:
    parts = []
    # The empty comment at the end brings the last text through the loop.
    markups = [(markup, (markup["tag"] or "").lower()) for markup in MARKUP.finditer(page + "<!>")]
    closed = {tag for markup, tag in markups if markup["end"]}
    hiding, depth, position = "", 0, 0
    for markup, tag in markups:
        text = html.unescape(page[position : markup.start()])
        if depth and hiding in ("math", "svg") and hiding not in closed and "\n\n" in text:
            depth, text = 0, text[text.index("\n\n") :]  # the next block ends these
        parts.append("" if depth else text)
        position = markup.end()
        if depth:
            depth += 0 if tag != hiding else -1 if markup["end"] else 1
        elif markup["end"]:
            parts.append(_AT_END.get(tag, ""))
        elif tag == "br":
            parts.append("\n")
        elif tag in _PRINTED and tag not in closed:
            parts.append(f"<{tag}>")
        elif tag and tag not in VOID_TAGS:
            hiding, depth = tag, int(tag in unshown or bool(_HIDING.search(markup["attributes"])))
    return "".join(parts)


def _uncited_footnote(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Skips the note's paragraph and all that is indented below it."""
    note = _FOOTNOTE.match(state.src, state.bMarks[start] + state.tShift[start])
    if state.is_code_block(start) or not note or not note[2] or note[1] in state.env["cited"]:
        return False
    if not silent:
        line = start + 1
        while line < end and (state.isEmpty(line) or _continues(state, line)):
            line += 1
        state.line = line
    return True


def _continues(state: StateBlock, line: int) -> bool:
    if state.sCount[line] - state.blkIndent >= 4:
        return True
    return not state.isEmpty(line - 1) and not _FOOTNOTE.match(state.src, state.bMarks[line])


_MARKDOWN = parser(html=True).disable("text_join")
_MARKDOWN.block.ruler.before("table", "footnote", _uncited_footnote, {"alt": ["paragraph", "reference"]})
_MARKDOWN.add_render_rule("text_special", lambda _, tokens, at, *__: html.escape(tokens[at].content))
