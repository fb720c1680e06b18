"""What a call can raise: one class for each status code that a caller can act on."""


class ClickdError(Exception):
    """A call failed. A fault of the daemon's device, memory or disk has no class of its own."""

    code = "UNKNOWN"
    """The name of the gRPC status code."""

    batch_id: bytes | None = None
    """Of feedback that may have arrived. Sent again with this id, it is learned only once."""


class InvalidArgumentError(ClickdError, ValueError):
    """A bad value or shape. The same call would fail again."""

    code = "INVALID_ARGUMENT"


class NotFoundError(ClickdError):
    """The daemon serves a model of another name, or lacks what a command names."""

    code = "NOT_FOUND"


class FailedPreconditionError(ClickdError):
    """The daemon refuses this as things stand, as it does a checkpoint that fails the gate."""

    code = "FAILED_PRECONDITION"


class UnauthenticatedError(ClickdError):
    """A token or the password of Redis is wrong."""

    code = "UNAUTHENTICATED"


class TransientError(ClickdError):
    """The same call may work later."""


class UnavailableError(TransientError):
    """The daemon or Redis is out of reach, starting or stopping."""

    code = "UNAVAILABLE"


class ResourceExhaustedError(TransientError):
    """A queue, the journal, the disk or Redis is full, or the daemon is overloaded."""

    code = "RESOURCE_EXHAUSTED"


class DeadlineExceededError(TransientError):
    """No answer came in time. The call may have been carried out all the same."""

    code = "DEADLINE_EXCEEDED"


_BY_CODE: dict[str, type[ClickdError]] = {
    kind.code: kind
    for kind in (
        InvalidArgumentError,
        NotFoundError,
        FailedPreconditionError,
        UnauthenticatedError,
        UnavailableError,
        ResourceExhaustedError,
        DeadlineExceededError,
    )
} | {"CANCELLED": UnavailableError}


def error_of(code: str, message: str) -> ClickdError:
    error = _BY_CODE.get(code, ClickdError)(message)
    error.code = code
    return error
