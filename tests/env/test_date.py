"""The date of a project, and its accelerator."""

import sys

import pytest

from jaxcompat._env import accelerator, date
from jaxcompat._env.project import reading
from tests.env.support import commit, write

CODE = "import jax\n" + "x = 1\n" * 50


def found(folder, as_of=None):
    return date.find(reading.read(folder), as_of)


@pytest.mark.parametrize(
    ("requirements", "committed", "day", "jax", "evidence"),
    [
        ("jax", "2022-03-10", "2022-03-10", "0.3.1", "git"),
        ("jax>=0.2.13", "2022-03-10", "2022-03-10", "0.3.1", "git"),
        ("jax==0.2.28", "2022-03-10", "2022-03-10", "0.2.28", "jax==0.2.28"),
        ("jax==0.4.30", "2026-09-01", "2024-07-29", "0.4.30", "jax==0.4.30"),
        ("jax==0.4.30", None, "2024-07-29", "0.4.30", "jax==0.4.30"),
        ("jax>=0.4.30", "2022-03-10", "2024-07-29", "0.4.30", "jax>=0.4.30"),
        ("jax<0.4", None, "2022-12-12", "0.3.25", "jax<0.4"),
        ("jaxlib==0.1.76", None, "2022-02-09", "0.2.28", "jaxlib==0.1.76"),
        ("jax==0.4.15", None, "2023-09-18", "0.4.14", "jax==0.4.15"),
        ("jax\nflax==0.4.0", "2026-09-01", "2022-04-29", "0.3.7", "flax==0.4.0"),
        ("jax==0.1.75", "2020-08-01", "2020-08-01", "0.2.8", "jax==0.1.75"),
    ],
)
def test_pins_and_git(tmp_path, requirements, committed, day, jax, evidence):
    files = {"requirements.txt": requirements, "train.py": CODE}
    result = found(commit(tmp_path, committed, files) if committed else write(tmp_path, files))
    assert (result.day, result.jax) == (day, jax) and evidence in result.reason


def test_late_commits_that_are_not_work_on_the_code(tmp_path):
    commit(tmp_path, "2022-03-10", {"train.py": CODE})
    commit(tmp_path, "2022-03-12", {"train.py": CODE + "y = 2\n"})
    commit(tmp_path, "2024-01-01", {"train.py": CODE + "y = 3\n"})
    commit(tmp_path, "2026-01-01", {"README.md": "Cite us.\n" * 99, "requirements.txt": "pillow==10.0.0"})
    assert found(tmp_path).day == "2022-03-12"
    commit(tmp_path, "2026-02-01", {"more.py": CODE})
    assert found(tmp_path).day == "2026-02-01"


@pytest.mark.parametrize(("started", "jax"), [("2022-02-15", "0.4.4"), ("2023-02-01", "0.2.28")])
def test_a_pin_in_a_readme_gives_way_to_work_that_outlived_it(tmp_path, started, jax):
    commit(tmp_path, started, {"README.md": "pip install jax==0.2.28", "a.py": CODE})
    assert found(commit(tmp_path, "2023-02-27", {"b.py": CODE})).jax == jax


@pytest.mark.parametrize(("committed", "jax"), [("2026-01-01", "0.3.1"), ("2022-09-01", "0.3.17")])
def test_a_removed_name_overrules_git_only_when_they_are_far_apart(tmp_path, committed, jax):
    assert found(commit(tmp_path, committed, {"a.py": "import jax\njax.ops.index_update"})).jax == jax


@pytest.mark.parametrize(
    ("as_of", "day", "jax"),
    [("2022-02", "2022-02-28", "0.3.1"), ("2022", "2022-12-31", "0.4.1"), ("0.3.17", "2022-09-26", "0.3.17")],
)
def test_the_user_outranks_the_pins(tmp_path, as_of, day, jax):
    assert found(write(tmp_path, {"requirements.txt": "jax==0.4.30"}), as_of)[:2] == (day, jax)


def test_the_projects_own_setting(tmp_path):
    assert found(write(tmp_path, {"pyproject.toml": "[tool.jaxcompat]\nas-of = '0.3.17'"})).jax == "0.3.17"


def test_no_date_is_an_error_with_a_remedy(tmp_path):
    with pytest.raises(ValueError, match=r"Nothing shows the date.*--as-of"):
        found(write(tmp_path, {"requirements.txt": "jax>=0.2", "train.py": CODE}))


@pytest.mark.parametrize("present", ["", "cuda12", "tpu"])
@pytest.mark.parametrize(
    "line", ["jax[cuda11_pip]", "jaxlib==0.1.76+cuda11", "nvidia-cudnn-cu12", "jax[tpu]", ""]
)
def test_the_machines_accelerator_is_used_if_the_project_asked_for_one(tmp_path, monkeypatch, line, present):
    monkeypatch.setattr(accelerator, "on_this_machine", lambda: present)
    extras, _ = accelerator.choose(reading.read(write(tmp_path, {"requirements.txt": f"jax[cpu]\n{line}"})))
    assert extras == ((present,) if line and present else ())


@pytest.mark.skipif(sys.platform != "linux", reason="JAX has accelerator wheels for Linux only")
@pytest.mark.parametrize(("device", "extra"), [("0x005e", "tpu"), ("0x0042", "")])
def test_a_tpu_is_told_from_googles_network_card(tmp_path, monkeypatch, device, extra):
    monkeypatch.setenv("PATH", "")
    write(tmp_path / "sys/bus/pci/devices/0", {"vendor": "0x1ae0\n", "device": f"{device}\n"})
    assert accelerator.on_this_machine(tmp_path) == extra
