"""Imports run one way."""

import ast
import importlib.util
from pathlib import Path

import pytest

import fastlife

PACKAGE = Path(fastlife.__file__).parent
# Each may import only those after it.
ORDER = [
    *("__main__", "_cli", "mpi", "__init__"),
    *(
        "_jobs",
        "_experiments",
        "_api",
        "_arrays",
        "_grid",
        "_run",
        "_planning",
        "_engines",
        "_formats",
        "_pictures",
    ),
    *("_kernels", "_cells", "_jit"),
    "reference",  # below all stepping, packing and halo code, so that it shares none with what it checks
    *("_rules", "_base", "_version"),
]


def imports(part):
    """The full names that a module or subpackage imports, inside functions too."""
    for path in [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]:
        package = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{module}.{alias.name}" for alias in node.names)


def test_every_part_has_a_place():
    assert {path.relative_to(PACKAGE).parts[0].removesuffix(".py") for path in PACKAGE.rglob("*.py")} == set(
        ORDER
    )


@pytest.mark.parametrize("part", ORDER)
def test_imports_run_downward(part):
    names = [[*name.split("."), "__init__"] for name in imports(part)]
    used = {name[1] if name[1] in ORDER else "__init__" for name in names if name[0] == "fastlife"}
    assert used <= set(ORDER[ORDER.index(part) :])


@pytest.mark.parametrize("part", ORDER[ORDER.index("reference") :])
def test_the_reference_and_the_rules_do_not_use_numba(part):
    assert not [name for name in imports(part) if name.startswith(("numba", "llvmlite"))]


def test_the_package_imports_itself_in_the_one_form_that_the_compile_cache_follows():
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                assert not any(alias.name.startswith("fastlife") for alias in node.names), path
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, path
