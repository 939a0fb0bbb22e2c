"""Rules of the layout that the import linter cannot see."""

import ast
import re

import pytest
from support import ROOT

from bayesdiff.models.choice import FAMILIES, T_TEST_FAMILIES

SOURCE = ROOT / "src" / "bayesdiff"
TREES = {
    path.relative_to(SOURCE): ast.parse(path.read_text(encoding="utf-8"))
    for path in SOURCE.rglob("*.py")
}


def nodes(kind, *, in_models=None):
    for path, tree in TREES.items():
        if in_models in (None, path.parts[0] == "models"):
            yield from ((path, node) for node in ast.walk(tree) if isinstance(node, kind))


def members(node):
    kinds = ast.FunctionDef, ast.AnnAssign, ast.Assign
    return [each for each in node.body if isinstance(each, kinds)]


def test_no_class_defines_over_25_members():
    assert [node.name for _, node in nodes(ast.ClassDef) if len(members(node)) > 25] == []


def test_only_models_test_a_models_class():
    classes = {node.name for _, node in nodes(ast.ClassDef, in_models=True)}
    calls = [ast.unparse(node) for _, node in nodes(ast.Call, in_models=False)]
    tests = [call for call in calls if call.startswith(("isinstance(", "issubclass("))]
    assert tests
    assert [test for test in tests if classes & {*re.findall(r"\w+", test)}] == []


@pytest.mark.parametrize("family", sorted({*FAMILIES, *T_TEST_FAMILIES}))
def test_only_models_test_a_familys_name(family):
    comparisons = [ast.unparse(node) for _, node in nodes(ast.Compare, in_models=False)]
    assert [text for text in comparisons if "family" in text and repr(family) in text] == []
