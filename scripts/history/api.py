"""One release's API: every dotted name that resolves in it, and the definition that each leads to."""

import functools


class Api:
    def __init__(self, modules, module_names):
        """`module_names` holds every name that is a module in any release."""
        self.modules = modules
        self.options = {option for module in modules.values() for option in module["options"]}
        self.origin = functools.cache(self._origin)
        self.bindings = {}
        for name, module in modules.items():
            for member, binding in self._members(module).items():
                self.bindings[f"{name}.{member}"] = binding
        # A name that is a module at other times, such as jax.lib.xla_bridge, may be an import of one here.
        for name in sorted(module_names - set(modules)):
            target = self.origin(name) if name in self.bindings else None
            for member in self._members(modules[target]) if target in modules else ():
                self.bindings[f"{name}.{member}"] = {
                    "kind": "alias",
                    "of": f"{target}.{member}",
                    "exported": True,
                }
        self._add_config_object()
        self.names = {*modules, *self.bindings}

    def _members(self, module):
        members = {}
        for star in module["stars"]:
            for name in self._members(self.modules[star]) if star in self.modules else ():
                if not name.startswith("_"):
                    members[name] = {"kind": "alias", "of": f"{star}.{name}", "exported": True}
        members.update(module["names"])
        return {name: binding for name, binding in members.items() if not name.startswith("__")}

    def _add_config_object(self):
        """`jax.config` is an object, and for years it was a module as well."""
        config = self.bindings.get("jax._src.config.Config") or self.bindings["jax.config.Config"]
        for member in (*config["members"], *self.options):
            if not member.startswith("_"):
                self.bindings[f"jax.config.{member}"] = {"kind": "value"}

    def _origin(self, name):
        """Follows imports and assignments, to a definition, a module or a name outside JAX."""
        seen = set()
        while name not in seen and len(seen) < 50:
            seen.add(name)
            binding = self.bindings.get(name)
            if binding is not None and binding["kind"] == "alias":
                name = binding["of"]
            elif binding is None and name not in self.modules and name.startswith("jax."):
                owner, _, member = name.rpartition(".")
                name = f"{self.origin(owner)}.{member}"
        return name

    def definition(self, name):
        return self.bindings.get(self.origin(name), {})

    def kind(self, name):
        if name in self.modules or self.origin(name) in self.modules:
            return "module"
        kind = self.definition(name).get("kind", "value")
        return "value" if kind == "alias" else kind

    @functools.cached_property
    def spellings(self):
        """For each definition, the names that lead to it."""
        found = {}
        for name in sorted(self.names):
            found.setdefault(self.origin(name), []).append(name)
        return found

    def is_offered(self, name):
        """Whether its module means to offer the name, and does not merely import it for its own use."""
        binding = self.bindings.get(name)
        if binding is None or binding["kind"] != "alias" or binding.get("exported"):
            return True
        return self.modules.get(name.rpartition(".")[0], {}).get("is_package", False)


def is_public(name):
    return "._" not in name
