"""Compare each release with the next: what came, what went, and where it went."""

import collections
import functools
import importlib
import pkgutil
import warnings

from scripts.history.api import is_public
from scripts.history.signatures import Signatures
from scripts.history.timeline import Timeline

# Too young or too specialised for their private names to matter to other people's code.
_UNLISTED = ("jax._src.pallas.", "jax.experimental.mosaic.", "jax.experimental.pallas.ops.")


class History:
    def __init__(self):
        self.names, self.keywords, self.options = Timeline(), Timeline(), Timeline()
        self.kinds, self.successors, self.offered = {}, {}, set()
        # Each keyword's position when it was last seen, and the function's positional parameters then.
        self._keyword_places = {}
        self._keywords_of = collections.defaultdict(set)
        self.signatures = Signatures()
        self._newest = None

    def add(self, version, api):
        if self._newest is not None:
            self._follow_moves(self._newest, api)
        for name in api.names:
            self.kinds[name] = api.kind(name)
            # Other people's code also takes JAX's private helpers from the modules that import them.
            is_borrowed = name.rpartition(".")[2].startswith("_") and api.origin(name).startswith("jax.")
            if api.is_offered(name) or is_borrowed:
                self.offered.add(name)
        self.names.add(version, api.names)
        self.options.add(version, api.options)
        self.keywords.add(version, self._keywords(api))
        listed = (
            name for name in api.names if self._has_signature(name, api) and not name.startswith(_UNLISTED)
        )
        self.signatures.add(version, {name: api.definition(name) for name in listed})
        self._newest = api

    def _has_signature(self, name, api):
        """Until 0.2.21 a public module offered a function by plainly importing it from `jax._src`."""
        return name in self.offered or (is_public(name) and api.origin(name).startswith("jax._src."))

    def _keywords(self, api):
        present = set()
        for name in api.names:
            if is_public(name) and self._has_signature(name, api):
                signature = api.definition(name)
                keywords = set(signature.get("keywords", ()))
                self._keyword_places.update(
                    ((name, keyword), signature["positional"]) for keyword in keywords
                )
                # Where the source does not tell, as with **kwargs, a keyword is taken to go on working.
                if signature.get("open", True):
                    keywords |= self._keywords_of[name]
                self._keywords_of[name] = keywords
                present.update((name, keyword) for keyword in keywords)
        return present

    def _follow_moves(self, old, new):
        arrivals = collections.defaultdict(list)
        for name, binding in new.bindings.items():
            if new.origin(name) == name and (name not in old.names or old.origin(name) != name):
                arrivals[binding["kind"], name.rpartition(".")[2].lstrip("_")].append(name)
        for name in old.names - new.names:
            self.successors[name] = _successor(name, old, new, arrivals)

    def _today(self, name):
        """Where the chain of moves from a name ends: in the newest JAX, outside JAX, or nowhere."""
        seen = set()
        while name in self.names.spans and self.names.is_removed(name) and name not in seen:
            seen.add(name)
            name = self.successors[name] or (
                self._module_spelling(name) if self.kinds[name] == "module" else ""
            )
        return "" if name in seen else name

    def _spelling(self, name):
        """The best name for what `name` became: public, not deprecated, and with the same last part."""
        api, today = self._newest, self._today(name)
        if not today.startswith("jax."):
            return today if today and resolves(today) else ""
        last = name.rpartition(".")[2]

        def rank(candidate):
            is_settled = api.is_offered(candidate) and not api.bindings.get(candidate, {}).get("deprecated")
            return (
                not (is_public(candidate) and is_settled and resolves(candidate)),
                candidate.rpartition(".")[2] != last,
                candidate != today,
                candidate.rpartition(".")[0] != name.rpartition(".")[0],
                ".experimental." in candidate,
                candidate.count("."),
            )

        origin = api.origin(today)
        is_shared = not origin.startswith("jax.")  # such as the many aliases of typing.Any
        candidates = [
            today,
            *(
                found
                for found in api.spellings.get(origin, ())
                if not is_shared or found.endswith(f".{last}")
            ),
        ]
        best = min(candidates, key=rank)
        return best if rank(best)[0] is False else today if resolves(today) else ""

    @functools.cached_property
    def _members(self):
        members = collections.defaultdict(list)
        for name in sorted(self.offered):
            module, _, member = name.rpartition(".")
            if member[0] != "_" and self.kinds[name] != "module":
                members[module].append(name)
        return members

    def _module_spelling(self, module):
        """The module that now holds most of what an old module offered."""
        offered = self._members[module]
        homes = collections.Counter(
            today.rpartition(".")[0]
            for name in offered
            if (today := self._spelling(name)).rpartition(".")[2] == name.rpartition(".")[2]
        )
        for home, count in sorted(homes.most_common(), key=lambda item: not is_public(item[0])):
            if home.rpartition(".")[2] == module.rpartition(".")[2] or count >= 0.8 * len(offered) > 2:
                return home
        return ""

    def name_rows(self):
        for name, kind in self.kinds.items():
            is_removed = self.names.is_removed(name)
            is_in_public_module = is_public(name.rpartition(".")[0])
            if name.startswith(_UNLISTED) or not (is_in_public_module or name in self.offered):
                continue
            if not is_removed:
                if (
                    kind == "module"
                    or (is_public(name) and name in self.offered)
                    or len(self.names.spans[name]) > 1
                ):
                    yield name, kind, self.names.text(name), "", ""
            elif not (name.rpartition(".")[0] in self._newest.names and resolves(name)):
                yield name, kind, self.names.text(name), self.successors[name], self._spelling(name)

    def keyword_rows(self):
        for key, spans in self.keywords.spans.items():
            function, keyword = key
            lifetime = self.names.spans[function]
            if function.startswith(_UNLISTED) or function not in self.offered or spans == lifetime:
                continue
            is_removed = self.keywords.is_removed(key) and not self.names.is_removed(function)
            yield function, keyword, self.keywords.text(key), self._keyword_today(*key) if is_removed else ""

    def _keyword_today(self, function, keyword):
        """The keyword that took its place in the signature, or its position if that takes no keyword."""
        before, now = self._keyword_places[function, keyword], self._newest.definition(function)
        if keyword not in before or before.index(keyword) >= len(now.get("positional", ())):
            return ""
        position = before.index(keyword)
        today = now["positional"][position]
        if today not in now["keywords"]:
            return str(position)
        removed = self.keywords.spans[function, keyword][-1][1]
        is_rename = today not in before and self.keywords.spans[function, today][-1][0] == removed
        return today if is_rename else ""

    def definition_today(self, name):
        """What a name leads to in the newest JAX, if it is public or has moved."""
        has_moved = self.names.is_removed(name)
        if name not in self.offered or not (has_moved or is_public(name)):
            return {}
        return {**self._newest.definition(self._today(name)), "has_moved": has_moved}

    def option_rows(self):
        return ((option, self.options.text(option)) for option in self.options.spans)


def _successor(name, old, new, arrivals):
    """What a name that has just gone is called in the next release, or "" if nothing says."""
    origin = old.origin(name)
    if origin != name:
        return origin
    last = origin.rpartition(".")[2]
    survivors = [other for other in old.spellings[origin] if other in new.names]
    if survivors:
        return new.origin(min(survivors, key=lambda other: (other.rpartition(".")[2] != last, other)))
    before = old.definition(name)
    candidates = [
        other
        for other in arrivals[before.get("kind"), last.lstrip("_")]
        if _looks_alike(last, before, new.bindings[other])
    ]
    words = set(origin.split("."))
    return min(candidates, key=lambda other: (-len(words & set(other.split("."))), other), default="")


def _looks_alike(name, before, after):
    """A shared name can be chance, so most parameters or methods must be shared too."""
    if before["kind"] == "value":
        return "_" in name.strip("_") or (len(name) > 3 and name not in ("logger", "config", "FLAGS"))
    old, new = ({*found.get("members", ()), *found.get("positional", ())} for found in (before, after))
    return 2 * len(old & new) >= max(len(old), len(new))


def resolves(name):
    """Asks the installed JAX, which must be the newest, since source does not show everything."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            pkgutil.resolve_name(name) if "." in name else importlib.import_module(name)
        except (ImportError, AttributeError):
            return False
    return True
