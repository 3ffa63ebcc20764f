"""Fetches real weights on the host, so that the cell can stay offline."""

import functools
import threading
from http import HTTPStatus
from pathlib import Path

from crosspin.errors import BadInput, Unavailable

_WEIGHTS = ("model", "diffusion_pytorch_model", "adapter_model")
# No pickles and no code, and of the weights only those that `from_pretrained` reads by default. That leaves out
# variants (`model.fp16.safetensors`) and a pipeline's single-file checkpoints.
_WANTED = (
    *("*.json", "*.txt", "*.model"),
    *(
        f"{folder}{name}{shard}.safetensors"
        for folder in ("", "*/")
        for name in _WEIGHTS
        for shard in ("", "-?????-of-?????")
    ),
)
_EXPORTS = [f"{folder}{name}/*" for folder in ("", "*/") for name in ("onnx", "openvino", "coreml")]
_ONE_AT_A_TIME = threading.Lock()


def model_folder(model: str, files: tuple[str, ...] = _WANTED) -> Path:
    """For a hub model, the folder's name is the revision. Every cell of this process gets the same one."""
    if Path(model).is_absolute() and Path(model).exists():
        return Path(model).resolve()
    with _ONE_AT_A_TIME:
        return _download(model, files)


@functools.cache
def _download(model: str, files: tuple[str, ...]) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError

    no_such_model = BadInput(f"the model {model!r} is neither a folder nor a repository on the hub")
    try:
        return Path(snapshot_download(model, allow_patterns=list(files), ignore_patterns=_EXPORTS))
    except HFValidationError:
        raise no_such_model from None
    except RepositoryNotFoundError as error:  # also what the client makes of any refusal
        if error.response.status_code == HTTPStatus.NOT_FOUND:
            raise no_such_model from None
        raise Unavailable(
            f"The hub refused the model {model} ({error.response.status_code}): check its name, and HF_TOKEN."
        ) from None
    except Exception as error:  # each release of the client raises those of another HTTP library
        raise Unavailable(f"The model {model} could not be downloaded ({type(error).__name__}).") from None
