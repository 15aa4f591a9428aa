"""The rules of docs/architecture.md that no other test would see broken."""

import ast
import re
from pathlib import Path

import pytest

import lanewise as lw
from lanewise._core import c
from lanewise._core.op_table import OPS
from lanewise._dispatch.detection import RVV_TIERS, X86_TIERS
from lanewise._primitives.catalogue import PRIMITIVES

PACKAGE = Path(lw.__file__).parent
# From the bottom up. A module may import its own package, and those on a lower line.
LAYERS = """
    _native _stored _reference
    _core
    _lowering ops
    _dispatch
    _primitives
    _graph
    _trace
    __init__
    _onnx _autograd _command
    onnx torch __main__
"""
HEIGHTS = {name: height for height, line in enumerate(LAYERS.splitlines()) for name in line.split()}


def sources(*packages):
    files = [file for package in packages for file in (PACKAGE / package).rglob("*.py")]
    assert files
    return {str(file.relative_to(PACKAGE)): file.read_text() for file in files}


def imported_packages(source):
    """Wherever in the module the import stands. What `lanewise` itself defines counts as `__init__`."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level <= 1, "a relative import stays in its folder"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            continue
        for top, package, *_ in (f"{name}.".split(".") for name in names):
            if top == "lanewise":
                yield package if package in HEIGHTS else "__init__"


def upward_imports(path, source):
    own = Path(path).parts[0].removesuffix(".py")
    return [(path, other) for other in imported_packages(source) if other != own and HEIGHTS[other] >= HEIGHTS[own]]


def test_imports_only_go_down():
    assert [found for path, source in sources(".").items() for found in upward_imports(path, source)] == []


@pytest.mark.parametrize(
    "statement", ["from lanewise._dispatch import cpu", "import lanewise", "from lanewise import ops"]
)
def test_an_upward_import_is_noticed(statement):
    assert upward_imports("_lowering/stage.py", f"def f():\n    {statement}")


def lines_with(pattern, *packages):
    return [
        f"{path}: {line.strip()}"
        for path, source in sources(*packages).items()
        for line in source.splitlines()
        if re.search(pattern, line) and path != "_core/c.py"
    ]


def test_lowering_names_no_tier():
    names = "|".join({"portable", "zvfh", *X86_TIERS, *RVV_TIERS, *lw.cpu().isas})
    found = lines_with(f"(?i){names}|target\\.name", "_lowering", "_primitives")
    assert [line for line in found if not line.startswith("_primitives/plan.py") or "target.name" not in line] == []


def test_the_dispatcher_names_no_primitive():
    assert lines_with(f"[\"']({'|'.join(PRIMITIVES)})[\"']", "_dispatch", "_lowering") == [
        '_lowering/chain.py: case "select", _:'  # the post-op
    ]


def test_no_c_name_is_looked_up_by_a_string():
    enums = "|".join(name for name, item in vars(c).items() if hasattr(item, "__members__"))
    assert lines_with(rf"attr\((lib|c|{enums})\b|\b({enums})\[|lib\.LW_|[\"'](enum )?(LW|lw)_", ".") == [
        '_dispatch/threadpoolctl_support.py: check_symbols = ("lw_get_num_threads",)'  # how it finds the library
    ]


def test_the_table_defines_every_post_op():
    assert {name for name in vars(lw.ops) if not name.startswith("_")} <= set(OPS)
    assert all(OPS[definition.swapped].swapped == name for name, definition in OPS.items() if definition.swapped)


def test_a_struct_cannot_be_made_with_a_field_left_out():
    with pytest.raises(TypeError, match="unit"):
        c.Span(count=1)
