"""Adding to JSON with comments, as people really have it."""

import json
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatecrew.pipeline.value import Problem
from gatecrew.scaffold.jsonc import with_member
from tests.packages import npm_project

PATH, ENTRY = ("servers", "gatecrew"), {"command": "gatecrew", "args": ["mcp"]}
WORDS = st.sampled_from(["servers", "a", "http://x/*", "*/", ",}", '"', "\\", "é", "gatecrew "])
GAPS = st.sampled_from(["", "", " ", "\n  ", "\r\n\t", ' // "servers": {,\n', '/* } "\n// */', "/**/"])
VALUES = st.recursive(
    st.none() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=4,
)
OBJECTS = st.dictionaries(WORDS.filter("servers".__ne__), VALUES, max_size=2)


@st.composite
def files(draw, gaps=GAPS, commas=(False, True)):
    """The text of one, and what it should mean afterwards."""

    def written(value):
        if isinstance(value, dict | list):
            is_list = isinstance(value, list)
            items = [written(key) if is_list else f"{written(key)}:{written(value[key])}" for key in value]
            inner = ",".join(items) + "," * (bool(items) and draw(st.sampled_from(commas))) + draw(gaps)
            return draw(gaps) + (f"[{inner}]" if is_list else f"{{{inner}}}") + draw(gaps)
        return draw(gaps) + json.dumps(value, ensure_ascii=False) + draw(gaps)

    value = {
        **draw(OBJECTS),
        **draw(st.fixed_dictionaries({}, optional={"servers": OBJECTS})),
        **draw(OBJECTS),
    }
    return written(value), {**value, "servers": {**value.get("servers", {}), "gatecrew": ENTRY}}


@settings(derandomize=True, deadline=None, max_examples=60)
@given(files())
def test_text_is_only_inserted_in_one_place_and_only_once(file):
    old = file[0]
    new = with_member(old, PATH, ENTRY)

    same = next((at for at, letter in enumerate(old) if new[at] != letter), len(old))
    assert len(new) > len(old)
    assert new.endswith(old[same:])
    assert with_member(new, PATH, {}) == new


@settings(derandomize=True, deadline=None, max_examples=60)
@given(files(st.sampled_from(["", " ", "\n", "\r\n\t"]), [False]))
def test_plain_json_stays_plain(file):
    assert json.loads(with_member(file[0], PATH, ENTRY)) == file[1]


@pytest.mark.slow
def test_vs_codes_own_parser_reads_the_result_as_meant():
    cases = []
    settings(derandomize=True, deadline=None, max_examples=1000)(
        given(files())(lambda file: cases.append(file))
    )()
    script = """
        const {parse} = require("jsonc-parser");
        console.log(JSON.stringify(JSON.parse(require("fs").readFileSync(0, "utf8")).map(text => {
            const errors = [], value = parse(text, errors, {allowTrailingComma: true});
            return errors.length ? errors : value;
        })));"""
    fed = json.dumps([with_member(text, PATH, ENTRY) for text, _ in cases])

    read = subprocess.check_output(
        ["node", "-e", script], cwd=npm_project("jsonc-parser@3.3.1"), input=fed.encode()
    )

    assert json.loads(read, parse_int=float) == json.loads(
        json.dumps([meant for _, meant in cases]), parse_int=float
    )


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", '{\n  "servers": {\n    "gatecrew": 1\n  }\n}\n'),
        ("// none yet", '// none yet\n{\n  "servers": {\n    "gatecrew": 1\n  }\n}\n'),
        ('{\n    "servers": {}\n}', '{\n    "servers": {\n        "gatecrew": 1\n    }\n}'),
        (
            '\ufeff{\r\n\t"servers": { // ours\r\n\t\t// "gatecrew": 0,\r\n\t\t"a": 2,\r\n\t},\r\n}',
            '\ufeff{\r\n\t"servers": { // ours\r\n\t\t"gatecrew": 1,\r\n\t\t// "gatecrew": 0,\r\n\t\t"a": 2,\r\n\t},\r\n}',  # noqa: E501
        ),
        (
            '{"servers": {"gatecrew": 0}, "servers": {}}',
            '{"servers": {"gatecrew": 0}, "servers": {\n    "gatecrew": 1\n  }}',
        ),
        ('{"servers": {"\\u0067atecrew": null}}', '{"servers": {"\\u0067atecrew": null}}'),
    ],
)
def test_it_is_written_as_the_file_is(old, new):
    assert with_member(old, PATH, 1) == new


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{\n/* a\nb */\n"a": 1\n"b": 2}', "line 5: this is not JSON"),
        ("{\n<<<<<<< HEAD\n}", "line 2: this is not JSON"),
        ("{} /* open", "line 1: this is not JSON"),
        ('{\n"servers": []}', "line 2: `servers` is not a JSON object"),
        ("[]", "the file is not a JSON object"),
        ("[" * 100_000, "too large"),
    ],
    ids=range(6),
)
def test_what_cannot_be_read_is_refused_with_its_line(text, words):
    with pytest.raises(Problem, match=words):
        with_member(text, PATH, 1)
