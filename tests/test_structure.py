"""Two rules about the source that no linter holds."""

import ast
import re
from collections import defaultdict
from pathlib import Path

import pytest

import photodrop
from photodrop.model.photo import Photo

SOURCE = Path(photodrop.__file__).parent
STATE_FIELDS = {"state", "absence"}
STATE_IN_SQL = re.compile(
    r"\bUPDATE\s+photos\s+SET\b((?!\bWHERE\b).)*\b(state|absence)\s*=|\bINTO\s+photos\b",
    re.IGNORECASE | re.DOTALL,
)
# By the start of "file:definition".
MAY_SET_A_STATE = (
    "model/transitions.py:",
    "store/catalog.py:apply_",  # each is tested to equal `step`
    "store/catalog.py:_PUT_PHOTO",  # stores the row that `step` gave
    "store/catalog.py:_photo_from",  # reads it back
    "store/schema.py:MIGRATIONS",
    "web/events.py:",  # a copy, for display
)


def modules():
    for file in sorted(SOURCE.rglob("*.py")):
        yield str(file.relative_to(SOURCE)), ast.parse(file.read_text())


def definitions(scope):
    """Each function, method and other statement, with its name."""
    for node in scope.body:
        if isinstance(node, ast.ClassDef):
            yield from definitions(node)
        elif isinstance(node, ast.Assign):
            yield ast.unparse(node.targets[0]), node
        else:
            yield getattr(node, "name", ""), node


def sets_a_state(node):
    match node:
        case ast.Constant(str(text)):
            return bool(STATE_IN_SQL.search(text))
        case ast.Call(ast.Attribute(attr="_replace"), _, keywords):
            return any(keyword.arg in STATE_FIELDS for keyword in keywords)
        case ast.Call(ast.Name("Photo"), arguments, keywords):
            # The only sequence that is unpacked into a row is a signature, of three fields.
            count = sum(3 if isinstance(each, ast.Starred) else 1 for each in arguments)
            return bool(STATE_FIELDS & {*Photo._fields[:count], *(each.arg for each in keywords)})
    return False


@pytest.mark.parametrize(
    ("code", "is_found"),
    [
        ("row._replace(state=done)", True),
        ("Photo(path, *signature, done)", True),
        ("Photo(path, 1, 2, 3, absence=gone)", True),
        ("'UPDATE photos SET since = 1, absence = NULL'", True),
        ("'UPDATE photos SET since = 1 WHERE state = 2'", False),
        ("Photo(path, *signature)", False),
    ],
)
def test_the_search_knows_each_way_to_set_a_state(code, is_found):
    assert any(map(sets_a_state, ast.walk(ast.parse(code)))) == is_found


def test_only_the_transitions_decide_a_state():
    places = [
        f"{file}:{name}"
        for file, module in modules()
        for name, definition in definitions(module)
        if any(map(sets_a_state, ast.walk(definition)))
    ]
    assert "model/transitions.py:_decide" in places
    assert [place for place in places if not place.startswith(MAY_SET_A_STATE)] == []


def test_no_two_classes_share_a_name():
    files = defaultdict(list)
    for file, module in modules():
        for node in ast.walk(module):
            if isinstance(node, ast.ClassDef):
                files[node.name].append(file)
    assert files["Photo"]
    assert {name: found for name, found in files.items() if len(found) > 1} == {}
