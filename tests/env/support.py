"""Projects on disk, and a small package index for uv."""

import contextlib
import http.server
import json
import os
import subprocess
import sysconfig
import textwrap
import threading
import zipfile

from jaxcompat._env import wheels


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        data = content if isinstance(content, bytes) else textwrap.dedent(content).encode()
        (folder / name).write_bytes(data)
    return folder


def commit(folder, day, files):
    write(folder, files)
    git = ["git", "-c", "user.name=author", "-c", "user.email=author@example.invalid"]
    dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{day}T12:00:00Z")
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Work", "--no-gpg-sign"]):
        subprocess.run([*git, *step], cwd=folder, env={**os.environ, **dates}, check=True)
    return folder


def notebook(*sources, **metadata):
    cells = [{"cell_type": "code", "metadata": {}, "source": text.splitlines(True)} for text in sources]
    return json.dumps({"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 4})


class Index:
    """Its JAX is empty but for a .pth file, which leads to the real JAX of the tests."""

    def __init__(self, folder):
        self.folder, self.files = folder, {}
        real = {"a_real_jax.pth": sysconfig.get_path("purelib").encode()}
        self.add(
            "jax", "9.0", "2026-01-01", ["jaxlib", "numpy>=2.2", "jax-cuda12-plugin; extra == 'cuda12'"], real
        )
        self.add("jax-cuda12-plugin", "9.0", "2026-01-01")
        for name in ("jaxlib", "packaging", "pathspec", "tomli", "pyyaml", "setuptools"):
            self.add(name, "9.0", "2020-01-01")
        for name in ("absl-py", "opt-einsum", "scipy", "typing-extensions"):
            self.add(name, "1.0", "2020-01-01")
        for version, day in (("1.21.0", "2021-06-01"), ("2.2.0", "2024-12-01"), ("2.5.0", "2026-06-01")):
            self.add("numpy", version, day)

    def add(self, name, version, day, needs=(), files=None, tags=("py3-none-any",)):
        built = wheels.write(self.folder / "built", name, version, needs, files or {})
        for tag in tags:
            path = self.folder / built.name.replace("py3-none-any", tag)
            with zipfile.ZipFile(built) as source, zipfile.ZipFile(path, "w") as target:
                for member in source.namelist():
                    target.writestr(member, source.read(member).replace(b"py3-none-any", tag.encode()))
            entry = {"filename": path.name, "url": f"/{path.name}", "hashes": {}}
            self.files.setdefault(name, []).append({**entry, "upload-time": f"{day}T12:00:00Z"})

    @contextlib.contextmanager
    def serving(self):
        index = self

        class Handler(http.server.SimpleHTTPRequestHandler):
            def __init__(self, *arguments):
                super().__init__(*arguments, directory=str(index.folder))

            def do_GET(self):
                name = self.path.removeprefix("/simple/").strip("/")
                if name not in index.files:
                    return super().do_GET()
                body = json.dumps({"meta": {"api-version": "1.1"}, "name": name, "files": index.files[name]})
                self.send_response(200)
                self.send_header("Content-Type", "application/vnd.pypi.simple.v1+json")
                self.end_headers()
                self.wfile.write(body.encode())

            def log_message(self, *arguments):
                pass

        class Server(http.server.ThreadingHTTPServer):
            request_queue_size = 128

        with Server(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            yield f"http://127.0.0.1:{server.server_port}/simple"
            server.shutdown()
