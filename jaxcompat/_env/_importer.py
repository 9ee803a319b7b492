"""Import each name of a list, and report on each. The new environment's Python runs this file."""

import json
import os
import sys
import traceback


def _attempt(name: str) -> dict[str, object]:
    package, _, last = name.rpartition(".")
    try:
        # As `from package import last` does, since `last` may be an attribute or a module.
        if not package or not hasattr(__import__(package, fromlist=[last]), last):
            __import__(name)
        if package:
            # A lazy module, such as the JAX substrate of TensorFlow Probability, loads when it is listed.
            dir(getattr(sys.modules.get(package), last, None))
    except BaseException as error:
        missing = error.name if isinstance(error, ModuleNotFoundError) else None
        files = [frame.filename for frame in traceback.extract_tb(error.__traceback__)]
        files += [error.filename or ""] if isinstance(error, SyntaxError) else []
        message = (
            f"{type(error).__name__}: {str(error).strip().splitlines()[0] if str(error).strip() else ''}"
        )
        return {"name": name, "error": message, "missing": missing or "", "files": files}
    return {"name": name}


def _main() -> None:
    # Libraries print as they are imported, so the report gets a descriptor of its own.
    with os.fdopen(os.dup(1), "w") as report:
        os.dup2(2, 1)
        names, sys.argv[1:] = json.load(sys.stdin), []
        for name in names:
            print(json.dumps(_attempt(name)), file=report, flush=True)
    # A library's threads and exit handlers must not keep the check waiting.
    os._exit(0)


if __name__ == "__main__":
    _main()
