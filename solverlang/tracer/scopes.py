"""Which variable each name means."""

import ast
from collections.abc import Iterator, Sequence

COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def own_nodes(roots: Sequence[ast.AST]) -> Iterator[ast.AST]:
    """The nodes of a body, without the insides of the functions and classes that it defines."""
    stack = list(roots)[::-1]
    while stack:
        yield (node := stack.pop())
        if isinstance(node, ast.comprehension):
            stack += [node.iter, *node.ifs]
        elif not isinstance(node, (*_DEFINITIONS, ast.Lambda)):
            stack += list(ast.iter_child_nodes(node))[::-1]


def bound_names(roots: Sequence[ast.AST]) -> dict[str, None]:
    names: dict[str, None] = {}
    for node in own_nodes(roots):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names[node.id] = None
        elif isinstance(node, (*_DEFINITIONS, ast.ExceptHandler)) and node.name:
            names[node.name] = None
        elif isinstance(node, ast.alias):
            names[node.asname or node.name.partition(".")[0]] = None
    return names


def parameter_names(arguments: ast.arguments) -> list[str]:
    listed = [
        *arguments.posonlyargs,
        *arguments.args,
        arguments.vararg,
        *arguments.kwonlyargs,
        arguments.kwarg,
    ]
    return [parameter.arg for parameter in listed if parameter is not None]


class Names:
    """The variables of one function, comprehension or class body.

    Variables that are assigned live in cells. Parameters that never are stay Python's own.
    """

    def __init__(
        self,
        outer: "Names | None",
        body: Sequence[ast.AST],
        parameters: Sequence[str] = (),
        is_class: bool = False,
    ) -> None:
        self.outer, self.parameters, self.is_class = outer, parameters, is_class
        declarations = [n for n in own_nodes(body) if isinstance(n, ast.Global | ast.Nonlocal)]
        declared = {name for node in declarations for name in node.names}
        self.globals = {name for n in declarations if isinstance(n, ast.Global) for name in n.names}
        shared = [n for root in body for n in ast.walk(root) if isinstance(n, ast.Nonlocal)]
        reassigned = [name for node in shared for name in node.names if name in parameters]
        self.cells = [
            name
            for name in {**bound_names(body), **dict.fromkeys(reassigned)}
            if name not in declared
        ]

    def kind(self, name: str) -> str:
        """ "cell", "class", "global", or "python" for a name that Python can look up itself."""
        names: Names | None = self
        while names is not None:
            if names is self or not names.is_class:
                if name in names.globals:
                    return "global"
                if name in names.cells:
                    return "class" if names.is_class else "cell"
                if name in names.parameters:
                    break
            elif name == "__class__":
                return "cell"
            names = names.outer
        return "python"
