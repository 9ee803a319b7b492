import pytest

from tests.support import cli


@pytest.fixture
def lint(tmp_path):
    def run(files, *arguments, status=1, **options):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return cli("lint", *arguments, cwd=tmp_path, status=status, **options)

    return run
