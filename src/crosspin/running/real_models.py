"""Fetches real weights on the host, so that the cell can stay offline."""

import functools
from pathlib import Path

from crosspin.errors import BadInput, Unavailable

# No pickles, and no code.
_WANTED = ["*.json", "*.safetensors", "*.txt", "*.model"]


@functools.cache
def model_folder(model: str) -> Path:
    if Path(model).is_absolute() and Path(model).exists():
        return Path(model).resolve()
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError

    try:
        return Path(snapshot_download(model, allow_patterns=_WANTED))
    except (HFValidationError, RepositoryNotFoundError):
        raise BadInput(f"the model {model!r} is neither a folder nor a public repository on the hub") from None
    except Exception as error:  # each release of the client raises those of another HTTP library
        raise Unavailable(f"The model {model} could not be downloaded ({type(error).__name__}).") from None
