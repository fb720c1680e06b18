"""A connection to a daemon. The only user of grpcio."""

from typing import Any

import grpc

from clickd._credentials import Tls
from clickd._errors import error_of
from clickd._wire import LARGEST_MESSAGE, MESSAGES

_OPTIONS = {
    "grpc.max_receive_message_length": LARGEST_MESSAGE,
    "grpc.enable_http_proxy": 0,
    # A shared connection could still lead to the daemon that had this address before.
    "grpc.use_local_subchannel_pool": 1,
    # Left alone, gRPC waits up to two minutes before it looks for a restarted daemon.
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1000,
    # So that a call without a deadline ends when the daemon's machine dies.
    "grpc.keepalive_time_ms": 10_000,
    "grpc.keepalive_timeout_ms": 20_000,
    "grpc.http2.max_pings_without_data": 0,
}

_PORTS = "Client takes a daemon's --listen address, and Admin its --admin address"


class Channel:
    def __init__(self, address: str, service: str, tls: Tls | None) -> None:
        self._address = address
        self._service = f"clickd.v1.{service}"
        options = list(_OPTIONS.items())
        self._channel = (
            grpc.secure_channel(address, grpc.ssl_channel_credentials(*tls._read()), options)
            if tls
            else grpc.insecure_channel(address, options)
        )
        self._methods: dict[str, Any] = {}

    def call(
        self, method: str, request: bytes, reply: str, timeout: float | None, token: str | None
    ) -> Any:
        """`reply` names the message that the method returns."""
        if method not in self._methods:
            self._methods[method] = self._channel.unary_unary(
                f"/{self._service}/{method}", response_deserializer=MESSAGES[reply].FromString
            )
        metadata = [("authorization", f"Bearer {token}")] if token else None
        try:
            return self._methods[method](request, timeout=timeout, metadata=metadata)
        except grpc.RpcError as failure:
            code = failure.code().name
            raise error_of(code, self._explain(code, method, failure, token)) from None

    def _explain(self, code: str, method: str, failure: Any, token: str | None) -> str:
        details: str | None = failure.details()
        if code == "UNAVAILABLE" and "clickd-error" in dict(failure.trailing_metadata() or ()):
            return f"the daemon says: {details}"
        if code in ("UNAVAILABLE", "CANCELLED"):
            return f"no daemon answers at {self._address}: {details}"
        if code == "DEADLINE_EXCEEDED":
            return f"{self._address} did not answer {method} in time"
        if code == "UNAUTHENTICATED" and token:
            return f"{self._address} refused the token"
        if code == "UNAUTHENTICATED":
            wanted = "feedback_token" if method == "SendFeedback" else "predict_token"
            return f"{self._address} wants a {wanted}=, or is the wrong port; {_PORTS}"
        if code == "UNIMPLEMENTED":
            return f"{self._address} does not serve {self._service}/{method}; {_PORTS}"
        return details or code

    def close(self) -> None:
        self._channel.close()
