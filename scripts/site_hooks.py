"""MkDocs hooks that put the pages at the top of the repository on the site, with README.md as its home."""

import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parent.parent
# By their path in the repository.
ON_SITE = {"README.md": "index.md", "CONTRIBUTING.md": "contributing.md", "CHANGELOG.md": "changelog.md"}


def on_files(files, config):
    for source, path in ON_SITE.items():
        files.append(File.generated(config, path, abs_src_path=str(ROOT / source)))
    return files


def on_page_markdown(markdown, page, **_):
    """Links are written for the repository. One to a file that is not on the site becomes plain text."""
    own = page.file.src_uri
    source = next((source for source, path in ON_SITE.items() if path == own), f"docs/{own}")

    def relink(link):
        target = posixpath.normpath(posixpath.join(posixpath.dirname(source), link["path"]))
        if target not in ON_SITE and not target.startswith("docs/"):
            return link["text"]
        path = ON_SITE.get(target) or target.removeprefix("docs/")
        return f"[{link['text']}]({posixpath.relpath(path, posixpath.dirname(own) or '.')}{link['anchor']})"

    return re.sub(
        r"(?<![\w\]])\[(?P<text>[^\[\]]+)\]\((?P<path>[\w./-]+)(?P<anchor>(#[\w-]+)?)\)", relink, markdown
    )
