import pytest

from causalrun import InputError
from causalrun.core.yaml import read_yaml

LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


def read(tmp_path, content):
    path = tmp_path / "file.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_yaml(path)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("no", "no"),
        ("true", True),
        ("1e6", 1e6),
        ("10_000", 10_000),
        ("010", "010"),
        ("2027-01-02", "2027-01-02"),
    ],
)
def test_plain_words_mean_what_they_look_like(tmp_path, text, value):
    assert read(tmp_path, f"key: {text}") == {"key": value}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(tmp_path, encoding):
    assert read(tmp_path, "name: Müller\r\n".encode(encoding)) == {"name": "Müller"}


def test_words_stay_text_where_text_is_meant(tmp_path):
    extra = "{mode: 'off', guided_choice: [yes, no]}"
    assert read(tmp_path, f"factors: {{extra: {{no: no}}}}\nagents: [{{name: no, extra: {extra}}}]") == {
        "factors": {"extra": {"no": "no"}},
        "agents": [{"name": "no", "extra": {"mode": "off", "guided_choice": ["yes", "no"]}}],
    }


def test_anchors_merge(tmp_path):
    assert read(tmp_path, "a: &a {x: 1, y: 1}\nb: {<<: *a, y: 2}")["b"] == {"x": 1, "y": 2}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a: 1\nb: 2\na: 3", 'line 3: "a" is given twice'),
        ("a: {min_p: 0,05}", 'line 1: "05" has no value.* decimal with a point'),
        ("a: { min_p:0.05 }", '"min_p:0.05" has no value'),
        ("a: {closed: Nothing else, ever}", '"ever" has no value'),
        (
            "agents:\n- extra:\n    kwargs: {enable_thinking: no}",
            "line 3: `enable_thinking: no` .* true or false",
        ),
        ("a: &a {think: Off}\nagents: [{extra: {<<: *a}}]", "`think: Off` would be sent as text"),
        ("agents:\n- extra:\n    min_p: 0,05", "line 3: `min_p: 0,05` .* decimal point"),
        ("a: [1\nb: 2", "line 2"),
        ("a:\n\tb: 1", "line 2: .* not tabs"),
        ("", "key: value"),
        ("name: Müller".encode("cp1252"), "UTF-8"),
        ("a: !!python/object/apply:os.getcwd []", "line 1"),
        ("a: !!int x", "tag"),
        pytest.param(LAUGHS, "counting aliases", id="aliases"),
        ("a: &a [*a]", "counting aliases"),
        pytest.param("a: " + "[" * 33 + "]" * 33, "32 levels", id="nesting"),
        pytest.param("a: " + "[" * 100_000, "nest", id="endless nesting"),
        pytest.param("a:\n" + "- " * 100_000, "nest", id="endless lists"),
        pytest.param("#" * 1_000_001, "1,000,000 bytes", id="size"),
    ],
)
def test_refusals(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)
