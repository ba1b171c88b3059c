"""Imports run one way, and folders stay small. Imports for typing and inside functions count too."""

import ast
import graphlib
from collections import Counter, defaultdict
from pathlib import Path

import pytest

import fastlife

PACKAGE = Path(fastlife.__file__).parent
# Each top folder or module may import only those after it.
ORDER = [
    *("__main__", "_cli", "mpi", "__init__", "_jobs", "_experiments", "_api", "_arrays", "_grid", "_run"),
    *("_planning", "_engines", "_formats", "_pictures", "_kernels", "_cells", "_jit"),
    "reference",  # below all stepping, packing and halo code, so that it shares none with what it checks
    *("_rules", "_base", "_version"),
]
# Modules in one folder, beside its __init__.
MOST_MODULES = 13

# A module is known by its path in the package, such as ("_cells", "tiles") or ("_cells", "__init__").
STATEMENTS = {
    path.relative_to(PACKAGE).with_suffix("").parts: [
        node
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    for path in PACKAGE.rglob("*.py")
}


def imported_names(module):
    """The dotted name of everything that a module imports."""
    for statement in STATEMENTS[module]:
        prefix = f"{statement.module}." if isinstance(statement, ast.ImportFrom) else ""
        yield from (prefix + alias.name for alias in statement.names)


def module_of(name):
    """The module that a dotted name in the package stands for, or is taken from."""
    path = tuple(name.split(".")[1:])
    candidates = path, (*path, "__init__"), path[:-1], (*path[:-1], "__init__")
    return next(module for module in candidates if module in STATEMENTS)


IMPORTS = [
    (module, module_of(name))
    for module in STATEMENTS
    for name in imported_names(module)
    if name.startswith("fastlife.")
]


def between_siblings(imports):
    """Each import as one between two entries of a folder. An entry is a module, or a whole subfolder."""
    for importer, imported in imports:
        depth = next((i for i, name in enumerate(importer) if name != imported[i]), len(importer)) + 1
        yield importer[:depth], imported[:depth]


def circle_in(imports):
    """The paths round one circle, each of which imports the next, or an empty list."""
    importers = defaultdict(set)
    for importer, imported in imports:
        importers["/".join(imported)].add("/".join(importer))
    try:
        graphlib.TopologicalSorter(importers).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return []


def test_no_modules_import_each_other_in_a_circle():
    assert circle_in(IMPORTS) == []


def test_no_sibling_folders_import_each_other_in_a_circle():
    assert circle_in(between_siblings(IMPORTS)) == []


def test_a_circle_of_folders_is_found_where_the_modules_have_none():
    imports = [(("top", "a", "x"), ("top", "b", "x")), (("top", "b", "y"), ("top", "a", "y"))]
    assert circle_in(imports) == []
    assert set(circle_in(between_siblings(imports))) == {"top/a", "top/b"}


def test_every_top_folder_has_a_place_in_the_order():
    assert {module[0] for module in STATEMENTS} == set(ORDER)


def test_imports_run_down_the_order():
    assert [(user, used) for user, used in IMPORTS if ORDER.index(user[0]) > ORDER.index(used[0])] == []


def test_no_folder_is_crowded():
    sizes = Counter(module[:-1] for module in STATEMENTS if module[-1] != "__init__")
    assert {folder: size for folder, size in sizes.items() if size > MOST_MODULES} == {}


@pytest.mark.parametrize("part", ORDER[ORDER.index("reference") :])
def test_the_reference_and_the_rules_do_not_use_numba(part):
    names = [name for module in STATEMENTS if module[0] == part for name in imported_names(module)]
    assert [name for name in names if name.startswith(("numba", "llvmlite"))] == []
