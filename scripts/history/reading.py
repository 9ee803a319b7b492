"""What one module's source binds at its top level, as plain data.

A binding is a dict with a `kind`: function, class, value, or alias (of the dotted name `of`).
"""

import ast
import importlib.util
import re
import warnings

_DEFINES_OPTION = re.compile(r"DEFINE_\w+|\w+_(state|flag)")


def read_module(name, is_package, source):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # old escape sequences
        tree = ast.parse(source)
    reader = _Reader(name, name if is_package else name.rpartition(".")[0])
    reader.run(tree.body)
    options = _options(tree) if re.search(rb"DEFINE_|_(state|flag)\(", source) else []
    return {"names": reader.names, "stars": reader.stars, "options": options, "is_package": is_package}


def _options(tree):
    found = []
    for call in ast.walk(tree):
        if isinstance(call, ast.Call) and _DEFINES_OPTION.fullmatch(_dotted(call.func).rpartition(".")[2]):
            for name in [
                *call.args[:1],
                *(keyword.value for keyword in call.keywords if keyword.arg == "name"),
            ]:
                if isinstance(name, ast.Constant) and str(name.value).startswith("jax"):
                    found.append(name.value)
    return found


def _dotted(node):
    if isinstance(node, ast.Attribute):
        owner = _dotted(node.value)
        return owner and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def _signature(arguments, skipped=0):
    positional = [*arguments.posonlyargs, *arguments.args]
    defaults = [
        *zip(reversed(positional), reversed(arguments.defaults)),
        *zip(arguments.kwonlyargs, arguments.kw_defaults),
    ]
    return {
        "positional": [argument.arg for argument in positional[skipped:]],
        "defaults": {argument.arg: ast.unparse(default) for argument, default in defaults if default},
        "variadic": arguments.vararg is not None,
        "keywords": [
            argument.arg
            for argument in [
                *arguments.args[0 if arguments.posonlyargs else skipped :],
                *arguments.kwonlyargs,
            ]
        ],
        "open": arguments.kwarg is not None,
    }


class _Reader:
    def __init__(self, module, package):
        self.module, self.package = module, package
        self.names, self.stars = {}, []

    def run(self, statements):
        for statement in statements:
            visit = getattr(self, f"_on_{type(statement).__name__}", None)
            if visit:
                visit(statement)

    def _on_If(self, node):
        test = ast.unparse(node.test)
        if "__main__" in test:
            return
        if test.endswith("TYPE_CHECKING"):
            self.run(node.body if test.startswith("not ") else node.orelse)
        else:
            self.run([*node.orelse, *node.body])

    def _on_Try(self, node):
        for handler in node.handlers:
            self.run(handler.body)
        self.run([*node.body, *node.orelse, *node.finalbody])

    def _on_With(self, node):
        self.run(node.body)

    def _on_Delete(self, node):
        for target in node.targets:
            for name in getattr(target, "elts", [target]):
                self.names.pop(_dotted(name), None)

    def _on_Import(self, node):
        for alias in node.names:
            top = alias.name.partition(".")[0]
            self.names[alias.asname or top] = {"kind": "alias", "of": alias.name if alias.asname else top}

    def _on_ImportFrom(self, node):
        source = importlib.util.resolve_name("." * node.level + (node.module or ""), self.package)
        for alias in node.names:
            if alias.name == "*":
                self.stars.append(source)
            elif source != "__future__":
                binding = {
                    "kind": "alias",
                    "of": f"{source}.{alias.name}",
                    "exported": alias.asname == alias.name,
                }
                self.names[alias.asname or alias.name] = binding

    def _on_FunctionDef(self, node):
        self.names[node.name] = {"kind": "function", **_signature(node.args)}

    def _on_ClassDef(self, node):
        methods = {item.name: item for item in node.body if isinstance(item, ast.FunctionDef)}
        self.names[node.name] = {"kind": "class", "members": sorted(methods)}
        constructor = methods.get("__new__") or methods.get("__init__")
        if constructor:
            self.names[node.name].update(_signature(constructor.args, skipped=1))

    def _on_AnnAssign(self, node):
        if node.value is not None:
            self._assign(node.target, node.value)

    def _on_Assign(self, node):
        for target in node.targets:
            self._assign(target, node.value)

    def _assign(self, target, value):
        if isinstance(target, ast.Tuple):
            parts = getattr(value, "elts", [])
            for position, part in enumerate(target.elts):
                self._assign(part, parts[position] if len(parts) == len(target.elts) else None)
        elif _dotted(target) == "_deprecations" and isinstance(value, ast.Dict):
            self._deprecations(value)
        elif isinstance(target, ast.Name) and not self._decorates(target.id, value):
            self.names[target.id] = self._binding(value)

    def _decorates(self, name, value):
        """`f = wrap(f)` leaves `f` what it was, as a decorator does."""
        is_function = self.names.get(name, {}).get("kind") == "function"
        return is_function and isinstance(value, ast.Call) and name in map(_dotted, value.args[:1])

    def _deprecations(self, table):
        """JAX serves these through `__getattr__`. None marks a name that only raises."""
        for key, entry in zip(table.keys, table.values):
            if isinstance(key, ast.Constant) and isinstance(entry, ast.Tuple):
                value = entry.elts[1]
                if not (isinstance(value, ast.Constant) and value.value is None):
                    self.names[key.value] = {**self._binding(value), "deprecated": True}

    def _binding(self, value):
        head, dot, rest = _dotted(value).partition(".")
        known = self.names.get(head)
        if known is None:
            return (
                {"kind": "function", **_signature(value.args)}
                if isinstance(value, ast.Lambda)
                else {"kind": "value"}
            )
        owner = known["of"] if known["kind"] == "alias" else f"{self.module}.{head}"
        return {"kind": "alias", "of": owner + dot + rest, "exported": True}
