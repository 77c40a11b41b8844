"""Markdown and numbers, as pages show them."""

import random
from html.parser import HTMLParser

import pytest

from gatecrew.render import text
from gatecrew.render.timeline import moments
from gatecrew.render.words import duration, rounded
from gatecrew.web.markup import html_of
from tests.pipeline.world import World

PIECES = [
    *(
        "<script>",
        "</script>",
        "<img src=x onerror=y>",
        "<details>",
        "<details ontoggle=x open>",
        "</details>",
    ),
    *("<style>", "<!--", "-->", "&lt;b&gt;", "&#60;i&#62;", "[a](javascript:x)", "[a](java\u200bscript:x)"),
    *("[a](//b)", '[a](https://b "\\" x=\\"")', "![a<b>](https://b)", "<https://b>", "<data:text/html,x>"),
    *("|a|b|\n|:-|-:|\n|c|d|", '```"><b>\n', "`", "<", "\u200b", "b>", '"', "\n", "\n\n", " ", "1. ", "> "),
]
HARMLESS = "p a em strong s code pre blockquote ol ul li table thead tbody tr th td br hr details summary sub"


def elements(markup):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(markup)
    return found


def test_no_markdown_becomes_anything_but_text_folds_and_web_links():
    chance = random.Random(1)
    for _ in range(500):
        markdown = "".join(chance.choices(PIECES, k=chance.randint(1, 8)))
        for tag, attributes in elements(html_of(markdown)):
            assert tag in HARMLESS.split(), markdown
            assert attributes.keys() <= {"href", "rel", "open", "class", "start"}, markdown
            assert attributes.get("href", "https://").startswith("https://"), markdown
        assert "details" not in dict(elements(html_of(text.prose(markdown)))), markdown


def test_the_timeline_of_any_history_is_in_order_and_has_each_result():
    for seed in range(10):
        world = World(seed)
        world.play(100)
        told, state = moments(world.ledger)

        assert state == world.state
        positions = [each.position for each in told]
        assert positions == sorted(positions)
        assert {done.position for done in state.history} <= set(positions)


@pytest.mark.parametrize(
    ("seconds", "words"),
    [
        (0.0204, "20 ms"),
        (0.999, "1.0 s"),
        (9.99, "10 s"),
        (59.6, "1 min"),
        (3661, "1 h 1 min"),
        (86_401, "1 d"),
    ],
)
def test_a_duration_has_at_most_two_units(seconds, words):
    assert duration(seconds) == words


def test_a_large_number_has_three_digits():
    assert [rounded(each) for each in (0, 9999, 12_345, 999_999, 2.5e9)] == [
        "0",
        "9,999",
        "12.3k",
        "1M",
        "2.5B",
    ]
