"""Recognise the files that get mistaken for pickles, and name what does read them."""

from __future__ import annotations

import re

from jaxcompat._pickling.errors import refusal

HEAD_SIZE = 128
NPY = b"\x93NUMPY"
_TORCH = "a torch file. Use torch.load, then jaxcompat.torch.from_torch"
# The first match counts. No pickle that a pickler writes starts in any of these ways.
_FORMATS = {
    rb"(\xef\xbb\xbf)?version https://git-lfs": "a Git LFS pointer. Run `git lfs pull` to get the file",
    rb'.{4}\0{4}\{\s*["}]': "a safetensors file. Use safetensors.flax.load_file",
    rb"PK\x03\x04.*/(data\.pkl|version|\.format_version)": _TORCH,
    # Before 1.6, torch wrote several pickles, of which the first is this number.
    rb"\x80.(\x95.{8})?\x8a\nl\xfc\x9cF\xf9 j\xa8P\x19": _TORCH,
    rb"PK\x03\x04": "a zip archive. Use the library that wrote it, or unzip it",
    rb"([\x81-\x8f]|\xde..)[\xa1-\xbf\xd9]|[\xc7-\xc9]": "msgpack data. Use flax.serialization or msgpack",
    rb"\x89HDF": "an HDF5 file. Use h5py",
    rb"\(\xb5/\xfd": "compressed with Zstandard. Run `zstd -d` on it first",
    rb"x[\x01^\x9c\xda]": "compressed with zlib, as joblib.dump writes. Use joblib.load, or zlib.decompress",
    rb'\x04"M\x18': "compressed with LZ4. Run `lz4 -d` on it first",
    rb"\s*<(!|html|\?xml)": "a web page, which a download gave in place of the file. Download it again",
    rb'\s*(\{\s*"|\[\s*[\[{"\d])': "JSON text. Use json.load",
}
_ANY = re.compile(b"|".join(_FORMATS), re.DOTALL)


def numpy_format(head: bytes) -> str | None:
    """Gives "npy" or "npz" for the start of such a file, and None for what may be a pickle.

    Raises UnpicklingError for any other format that it knows.
    """
    if head.startswith(NPY[: max(len(head), 2)]):
        return "npy"
    if head.startswith(b"PK\x03\x04"):
        name_end = 30 + int.from_bytes(head[26:28], "little")
        if name_end > len(head) or head[:name_end].endswith(b".npy"):
            return "npz"
    if _ANY.match(head):
        found = next(text for pattern, text in _FORMATS.items() if re.match(pattern, head, re.DOTALL))
        raise refusal(f"The data is not a pickle. It seems to be {found}.")
    return None
