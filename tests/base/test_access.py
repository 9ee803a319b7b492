"""A replaced file keeps who may read and write it."""

import os
import pathlib
import stat
import struct
import subprocess
import sys
import tempfile

import pytest

from jaxcompat._base.atomic import replacing
from tests.support import ROOT

pytestmark = pytest.mark.skipif(not hasattr(os, "setxattr"), reason="ACLs are tested on Linux")
needs_root = pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root can change user")
ACL = "system.posix_acl_access"
OWNER, WRITER, STRANGER, TEAM = 12001, 12002, 12003, 13000


def allow_one_user(path, user, name=ACL):
    """The owner and `user` may read and write. The file's group may not."""
    entries = ((1, 6, -1), (2, 6, user), (4, 0, -1), (16, 6, -1), (32, 0, -1))
    try:
        os.setxattr(path, name, struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *e) for e in entries))
    except OSError:
        pytest.skip("this file system has no ACLs")


def facts(path):
    status = os.stat(path)
    attributes = {name: os.getxattr(path, name) for name in os.listxattr(path)}
    return status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode), attributes


def as_user(user, groups, code, path, before=""):
    program = f"""
import os, sys
from jaxcompat._base.atomic import replacing
{before}
os.setgroups({groups}); os.setgid({user}); os.setuid({user})
path = sys.argv[1]
{code}"""
    return subprocess.run([sys.executable, "-c", program, path], cwd=ROOT, capture_output=True, text=True)


def rights_of(user, groups, path):
    return as_user(user, groups, "print(os.access(path, os.R_OK), os.access(path, os.W_OK))", path).stdout


REPLACE = "with replacing(path) as file: file.write(b'new')"


@pytest.fixture
def path():
    # Other users cannot enter pytest's own folders.
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        file = pathlib.Path(folder, "state")
        file.write_bytes(b"old")
        yield file


@pytest.mark.parametrize("unnamed_files", [True, False])
@pytest.mark.parametrize("where", ["file", "folder"])
def test_the_acl_is_the_old_files_and_not_the_folders(path, where, unnamed_files, monkeypatch):
    if not unnamed_files:
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    path.chmod(0o640)
    if where == "file":
        allow_one_user(path, WRITER)
    allow_one_user(path.parent, STRANGER, "system.posix_acl_default")
    before = facts(path)
    with replacing(path) as file:
        file.write(b"new")
    assert facts(path) == before and path.read_bytes() == b"new"


@needs_root
@pytest.mark.parametrize(
    ("owner", "mode", "groups", "has_acl"),
    [(OWNER, 0o660, [TEAM], False), (OWNER, 0o600, [], True), (WRITER, 0o640, [], False)],
    ids=["by a member of the group", "by a user that the ACL names", "by an owner outside the group"],
)
def test_nobody_gains_or_loses_access_when_another_user_writes(path, owner, mode, groups, has_acl):
    allow_one_user(path, WRITER)
    if not has_acl:
        os.removexattr(path, ACL)
        path.chmod(mode)
    os.chown(path, owner, TEAM)
    users = [(owner, []), (STRANGER, [TEAM]), (STRANGER, [WRITER])]
    before = [rights_of(*user, path) for user in users]
    assert as_user(WRITER, groups, REPLACE, path).stderr == "" and path.read_bytes() == b"new"
    assert [rights_of(*user, path) for user in users] == before and len(set(before)) > 1
    assert not groups or path.stat().st_gid == TEAM


@needs_root
def test_without_acls_a_group_that_cannot_be_kept_is_refused(path):
    os.chown(path, WRITER, TEAM)
    path.chmod(0o640)
    assert "cannot have this file's group" in as_user(WRITER, [], REPLACE, path, "del os.setxattr").stderr
    assert path.read_bytes() == b"old" and os.listdir(path.parent) == ["state"]
