"""The virtual environment on disk."""

from __future__ import annotations

import os
import sys
import sysconfig
from pathlib import Path

from jaxcompat._dating.choices import ENVIRONMENT_RECORD
from jaxcompat._env import current
from jaxcompat._env.project.reading import Project
from jaxcompat._env.record import Package
from jaxcompat._env.uv import Failure, Uv


class Environment:
    def __init__(self, folder: Path) -> None:
        self.folder, self.record = folder, folder / ENVIRONMENT_RECORD
        self.python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")

    def require_free(self) -> None:
        """Raises ValueError if something that `jaxcompat env` did not make is there."""
        folder = self.folder
        is_free = not os.path.lexists(folder) or (folder.is_dir() and not any(folder.iterdir()))
        if not is_free and not self.record.is_file():
            raise ValueError(
                f"{folder} exists, and jaxcompat did not make it, so it is left as it is. Remove it, or name "
                "another place, as in --venv .venv-jaxcompat."
            )

    @property
    def site_packages(self) -> Path:
        scheme = "nt" if os.name == "nt" else "posix_prefix"
        return Path(sysconfig.get_path("purelib", scheme, {"base": str(self.folder)}))

    def create(self, uv: Uv) -> None:
        # Run by the environment's own jaxcompat, this would link its Python to itself.
        if Path(sys.prefix).resolve() != self.folder.resolve():
            uv.run("venv", "--allow-existing", "--no-project", f"--python={sys.executable}", str(self.folder))

    def install(self, uv: Uv, plan: list[Package], before: list[Package], jaxcompat: Path) -> None:
        """What the user installed by hand stays. Only what an earlier plan installed is ever removed."""
        wanted = {each.name: each.requirement for each in plan if each.requirement}
        if stale := [each.name for each in before if each.requirement and each.name not in wanted]:
            uv.run("pip", "uninstall", f"--python={self.python}", *stale)
        listed = uv.file([*wanted.values(), f"jaxcompat @ {jaxcompat.as_uri()}"])
        self._install(uv, f"--requirements={listed}", *current.torch_options(list(wanted)))

    def _install(self, uv: Uv, *arguments: str, **variables: str) -> None:
        building = f"--build-constraints={uv.file([current.SETUPTOOLS])}"
        uv.run("pip", "install", "--no-deps", f"--python={self.python}", building, *arguments, **variables)

    def install_project(self, uv: Uv, project: Project) -> list[str]:
        """Install the project in place. Returns a sentence about each package of it that does not build."""
        # Setuptools would write *.egg-info into the project, over any that its authors committed.
        settings = uv.scratch / "setuptools.cfg"
        settings.write_text(f"[egg_info]\negg_base = {uv.scratch}\n", encoding="utf-8")
        # Scripts in subfolders import from the project's top, which its authors had on PYTHONPATH.
        problems, roots = [], [project.folder, project.folder / "src"]
        for package in map(Path, project.packages):
            try:
                self._install(uv, "--no-sources", "--editable", str(package), DIST_EXTRA_CONFIG=str(settings))
            except Failure as failure:
                roots.append(package / "src" if (package / "src").is_dir() else package)
                problems.append(
                    f"{package} does not build ({failure.cause}). Its modules can be imported, but it has no "
                    "console scripts."
                )
        if project.is_package:
            # The folder above would bring all else in it along. In site-packages the layer would take
            # every library for the project's own code.
            link = self.folder / "project" / project.folder.name
            link.parent.mkdir(exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(project.folder, target_is_directory=True)
            roots.append(link.parent)
        lines = [f"{root}\n" for root in roots if "\n" not in str(root)]
        (self.site_packages / "jaxcompat_project.pth").write_bytes(os.fsencode("".join(lines)))
        return problems
