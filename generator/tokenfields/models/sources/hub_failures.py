"""Say why the Hugging Face Hub did not give a file."""

from tokenfields.models.sources.files import FetchError

_LOG_IN = "run `hf auth login` or set HF_TOKEN"


def fetch_error(error: BaseException, model: str, file: str, revision: str | None, found: bool) -> FetchError:
    """`error` is the client's, and `found` says whether the model itself is known to exist."""
    from huggingface_hub import errors

    response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
    status = getattr(response, "status_code", None)
    if isinstance(error, errors.GatedRepoError):
        cause = f"{model} is gated. Accept its terms at https://huggingface.co/{model}, then {_LOG_IN}."
    elif isinstance(error, errors.RevisionNotFoundError):
        cause = f"{model} has no revision {revision!r}."
    elif not found and isinstance(error, errors.RepositoryNotFoundError | errors.HFValidationError):
        cause = (
            f"{model} was not found: it is no file or folder here, and no model on the Hugging Face "
            f"Hub. If the model is private, {_LOG_IN}."
        )
    elif not found and status in (401, 403, 404):
        cause = (
            f"The Hugging Face Hub refused {model} (HTTP {status}): the model does not exist, "
            f"or it is private or gated. Check the name, then {_LOG_IN}."
        )
    elif status is not None and status >= 400:
        advice = f"Check any proxy, or {_LOG_IN}" if status in (401, 403, 404) else "Try again later"
        cause = f"The Hugging Face Hub did not give {file} of {model} (HTTP {status}). {advice}."
    elif isinstance(error, errors.LocalEntryNotFoundError | errors.OfflineModeIsEnabled):
        cause = (
            f"The Hugging Face Hub cannot be reached, and the local cache has neither {file} of {model} nor "
            "a record that there is none. Check the connection and HF_HUB_OFFLINE. After one run with a "
            "connection, the same run works without."
        )
    else:
        cause = f"{file} of {model} could not be downloaded: {str(error) or repr(error)}"
    return FetchError(cause)
