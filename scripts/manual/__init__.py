"""The pages of the manual that are generated from the code. `python -m scripts.manual` writes them."""

from pathlib import Path

from scripts import rules_page
from scripts.manual import api, changes, commands, errors, settings

_REFERENCE = Path(__file__).parents[2] / "docs" / "reference"
PAGES = {
    _REFERENCE / "api.md": api.page,
    _REFERENCE / "commands.md": commands.page,
    _REFERENCE / "settings.md": settings.page,
    _REFERENCE / "errors.md": errors.page,
    _REFERENCE / "changes.md": changes.page,
    rules_page.PATH: rules_page.page,
}
