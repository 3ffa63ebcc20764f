"""On the PYTHONPATH of a user's command. Each Python says which environment it is of, and runs any workarounds."""

import contextlib
import importlib
import json
import os
import sys
from pathlib import Path

with contextlib.suppress(KeyError, OSError), Path(os.environ["CROSSPIN_PYTHONS"]).open("a", encoding="ascii") as log:
    log.write(f"{json.dumps(os.path.realpath(sys.prefix))}\n")

for workaround in filter(None, os.environ.get("CROSSPIN_WORKAROUNDS", "").split(os.pathsep)):
    exec(compile(Path(workaround).read_bytes(), workaround, "exec"), {"__name__": Path(workaround).stem})

# This file hides any other of its name, so that one gets its turn.
sys.path[:] = [each for each in sys.path if each != str(Path(__file__).parent)]
_this = sys.modules.pop(__name__)
try:
    importlib.import_module(__name__)
except ModuleNotFoundError as error:
    sys.modules[__name__] = _this
    if error.name != __name__:
        raise
