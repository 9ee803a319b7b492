"""Give a new file the access rights of the file that it replaces."""

from __future__ import annotations

import errno
import os
import stat
import struct
from contextlib import suppress

# Linux keeps a POSIX ACL in this extended attribute: a version, and then (tag, rights, id) for each entry.
_ACL = "system.posix_acl_access"
_VERSION, _ENTRY = struct.pack("<I", 2), struct.Struct("<HHI")
_OWNER, _USER, _OWNING_GROUP, _GROUP, _MASK, _OTHERS = 1, 2, 4, 8, 16, 32
_NO_ID = 0xFFFFFFFF
# These vouch for the old contents, and the kernel drops or recomputes them on any write.
_OF_THE_CONTENTS = ("security.capability", "security.ima", "security.evm")
# Rights by (tag, id).
Acl = dict[tuple[int, int], int]


def copy_rights(path: str, old: os.stat_result, descriptor: int) -> None:
    """Copies owner, group, mode, ACL and extended attributes from `path`, whose status is `old`.

    Only root can give a file away, or to a group of others. For anyone else, the old owner and group keep
    their rights through the ACL. Raises PermissionError if others would gain or lose access.
    """
    if not hasattr(os, "fchown"):  # Windows, where a file takes its rights from its folder
        return
    for owner, group in (-1, old.st_gid), (old.st_uid, -1):
        with suppress(OSError):
            os.fchown(descriptor, owner, group)
    attributes = _attributes(path)
    old_acl = attributes.pop(_ACL, None)
    for name, value in attributes.items():
        with suppress(OSError):
            os.setxattr(descriptor, name, value)
    if _ACL in _names(descriptor):  # inherited from the folder
        os.removexattr(descriptor, _ACL)
    with suppress(OSError):  # some file systems have one mode for all files
        os.fchmod(descriptor, stat.S_IMODE(old.st_mode))

    new = os.fstat(descriptor)
    rights = _parse(old_acl) if old_acl else _from_mode(old.st_mode)
    wanted = _for_new_owners(rights, old, new)
    if (old_acl or wanted != rights) and not _set_acl(descriptor, wanted):
        # Without ACLs, a file that its group shares passes to whoever wrote it last, as with `mv`.
        group_matters = rights[_OWNING_GROUP, _NO_ID] != rights[_OTHERS, _NO_ID]
        if old_acl or (group_matters and new.st_gid != old.st_gid):
            message = "A new file cannot have this file's group or ACL. Remove it first, or use another name"
            raise PermissionError(errno.EPERM, message, path)


def _names(file: str | int) -> list[str]:
    try:
        return os.listxattr(file)
    except (AttributeError, OSError):  # the system or the file system has no extended attributes
        return []


def _attributes(path: str) -> dict[str, bytes]:
    found = {}
    for name in _names(path):
        if name not in _OF_THE_CONTENTS:
            with suppress(PermissionError):  # reading `user.*` takes the right to read the file
                found[name] = os.getxattr(path, name)
    return found


def _parse(acl: bytes) -> Acl:
    return {(tag, number): rights for tag, rights, number in _ENTRY.iter_unpack(acl[len(_VERSION) :])}


def _from_mode(mode: int) -> Acl:
    return {
        (tag, _NO_ID): mode >> shift & 7 for tag, shift in ((_OWNER, 6), (_OWNING_GROUP, 3), (_OTHERS, 0))
    }


def _for_new_owners(acl: Acl, old: os.stat_result, new: os.stat_result) -> Acl:
    """An ACL that gives on the new file what `acl` gave on the old one."""
    if (new.st_uid, new.st_gid) == (old.st_uid, old.st_gid) or len(set(acl.values())) == 1:
        return acl
    # The mask may have to grow for the old owner, so it is first applied to the entries that it limits.
    mask = acl.get((_MASK, _NO_ID), 7)
    result = {key: rights if key[0] in (_OWNER, _OTHERS) else rights & mask for key, rights in acl.items()}
    if new.st_uid != old.st_uid:
        result[_USER, old.st_uid] = result[_OWNER, _NO_ID]
    if new.st_gid != old.st_gid:
        result[_GROUP, old.st_gid] = result[_OWNING_GROUP, _NO_ID] | result.get((_GROUP, old.st_gid), 0)
        result[_OWNING_GROUP, _NO_ID] = result.pop((_GROUP, new.st_gid), result[_OTHERS, _NO_ID])
    mask = 0
    for (tag, _), rights in result.items():
        mask |= rights if tag in (_USER, _OWNING_GROUP, _GROUP) else 0
    return {**result, (_MASK, _NO_ID): mask}


def _set_acl(descriptor: int, acl: Acl) -> bool:
    entries = (_ENTRY.pack(tag, rights, number) for (tag, number), rights in sorted(acl.items()))
    try:
        os.setxattr(descriptor, _ACL, _VERSION + b"".join(entries))
    except (AttributeError, OSError):
        return False
    return True
