"""The Python side of clickd, the click-through-rate daemon."""

from pkgutil import extend_path

from clickd._admin import Admin
from clickd._client import Client, Description, Prediction, Receipt
from clickd._credentials import Tls
from clickd._errors import (
    ClickdError,
    DeadlineExceededError,
    FailedPreconditionError,
    InvalidArgumentError,
    NotFoundError,
    ResourceExhaustedError,
    TransientError,
    UnauthenticatedError,
    UnavailableError,
)
from clickd._redis import RedisFeedback
from clickd.ids import encode_id

__version__ = "0.1.0"

# protoc writes a user's own stubs to a folder clickd/v1, which this package would otherwise hide.
__path__ = extend_path(__path__, __name__)

__all__ = [
    "Admin",
    "ClickdError",
    "Client",
    "DeadlineExceededError",
    "Description",
    "FailedPreconditionError",
    "InvalidArgumentError",
    "NotFoundError",
    "Prediction",
    "Receipt",
    "RedisFeedback",
    "ResourceExhaustedError",
    "Tls",
    "TransientError",
    "UnauthenticatedError",
    "UnavailableError",
    "encode_id",
]
