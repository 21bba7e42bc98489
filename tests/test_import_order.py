"""Each part of the package imports only from the parts below it, and no modules import one another."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1] / "src" / "rarerank"
ORDER = [
    *("errors", "runtime", "data", "pairs", "scorers", "decision", "rankers", "history", "features", "model"),
    *("metrics", "training", "remedies", "export", "evaluation", "report", "classifier", "cli", "__main__"),
]
MODULES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
    if path != PACKAGE / "__init__.py"
}


def imports(node):
    """Those inside functions too, but not those that only a type checker sees."""
    if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("rarerank."):
        module = node.module.removeprefix("rarerank.")
        yield from (own if (own := f"{module}.{name.name}") in MODULES else module for name in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports(child)


GRAPH = {name: set(imports(ast.parse(path.read_text(encoding="utf-8")))) for name, path in MODULES.items()}


def test_no_part_imports_from_one_above_it():
    def place(module):
        return ORDER.index(module.partition(".")[0])

    assert [(name, other) for name in GRAPH for other in GRAPH[name] if place(other) > place(name)] == []


def test_there_is_no_cycle():
    assert set(TopologicalSorter(GRAPH).static_order()) == set(MODULES)
