"""When things came and went."""

import collections


class Timeline:
    """The spans of releases in which each key exists, as [added, removed] with "" for an open end."""

    def __init__(self):
        self.spans, self._present = collections.defaultdict(list), set()

    def add(self, version, keys):
        for key in keys - self._present:
            self.spans[key].append([version, ""])
        for key in self._present - keys:
            self.spans[key][-1][1] = version
        self._present = keys

    def text(self, key):
        return " ".join("-".join(span) for span in self.spans[key])

    def is_removed(self, key):
        return bool(self.spans[key][-1][1])
