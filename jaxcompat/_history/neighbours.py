"""Names that Python, NumPy and SciPy have removed since 2021, and that the drop-in restores."""

from __future__ import annotations

from typing import NamedTuple


class Replacement(NamedTuple):
    advice: str
    # "module:name"
    implementation: str


def _renamed(module: str, pairs: str) -> dict[str, Replacement]:
    """From words that are "old=new", or one name that stayed the same."""
    names = {pair.partition("=")[0]: pair.rpartition("=")[2] for pair in pairs.split()}
    prefix = "" if module == "builtins" else f"{module}."
    return {old: Replacement(prefix + new, f"{module}:{new}") for old, new in names.items()}


def _adapted(**advice: str) -> dict[str, Replacement]:
    return {
        name: Replacement(text, f"jaxcompat.legacy.restored.neighbours:{name}")
        for name, text in advice.items()
    }


NAMES = {
    "numpy": {
        **_renamed("builtins", "bool int float complex object str long=int unicode=str"),
        **_renamed(
            "numpy",
            "float_=float64 complex_=complex128 string_=bytes_ unicode_=str_ bool8=bool_ int0=intp "
            "uint0=uintp object0=object_ str0=str_ bytes0=bytes_ void0=void longfloat=longdouble "
            "cfloat=complex128 singlecomplex=complex64 longcomplex=clongdouble clongfloat=clongdouble "
            "NaN=nan NAN=nan Inf=inf Infinity=inf infty=inf PINF=inf product=prod cumproduct=cumprod "
            "alltrue=all sometrue=any round_=round trapz=trapezoid row_stack=vstack mat=asmatrix "
            "typeDict=sctypeDict fix=trunc",
        ),
        **_renamed(
            "numpy.exceptions",
            "AxisError ComplexWarning ModuleDeprecationWarning RankWarning TooHardError "
            "VisibleDeprecationWarning",
        ),
        **{
            name: Replacement(f"import {name}", f"jaxcompat.legacy.restored.neighbours:{name}")
            for name in ("math", "warnings")
        },
        **_adapted(
            NINF="-np.inf",
            NZERO="-0.0",
            PZERO="0.0",
            alen="len",
            asscalar="a.item()",
            asfarray="np.asarray(a, float)",
            in1d="np.isin(a, b).ravel()",
            msort="np.sort(a, axis=0)",
            issubsctype="np.issubdtype",
            issctype="np.issubdtype",
            issubclass_="issubclass",
            obj2sctype="np.dtype(x).type",
            find_common_type="np.result_type",
            sctypes="the types themselves",
            cast="np.asarray(a, dtype)",
        ),
    },
    "scipy.integrate": _renamed(
        "scipy.integrate", "trapz=trapezoid cumtrapz=cumulative_trapezoid simps=simpson"
    ),
    "scipy.linalg": {**_renamed("numpy", "tri tril triu kron"), **_renamed("scipy.linalg", "pinv2=pinv")},
    "scipy.signal": _renamed(
        "scipy.signal.windows",
        "barthann bartlett blackman blackmanharris bohman boxcar chebwin cosine exponential flattop "
        "gaussian hamming hann hanning=hann kaiser nuttall parzen triang tukey",
    ),
    "collections": _renamed(
        "collections.abc",
        "Awaitable Callable Collection Container Generator Hashable ItemsView Iterable Iterator KeysView "
        "Mapping MutableMapping MutableSequence MutableSet Reversible Sequence Set Sized ValuesView",
    ),
    "inspect": _adapted(getargspec="inspect.getfullargspec", ArgSpec="inspect.FullArgSpec"),
}
