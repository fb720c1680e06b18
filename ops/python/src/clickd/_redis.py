"""Feedback through Redis. The only user of redis-py, which is an extra."""

import re
from typing import Any

from clickd._errors import InvalidArgumentError, error_of
from clickd._feedback import FeedbackSender

# The first words of Redis's errors that pass. redis-py has classes for some others.
_PASSING = {
    **dict.fromkeys(["BUSY", "NOREPLICAS", "CLUSTERDOWN", "MASTERDOWN", "TRYAGAIN"], "UNAVAILABLE"),
    "MISCONF": "RESOURCE_EXHAUSTED",  # it cannot write to its disk
}


def _import_redis() -> Any:
    try:
        import redis
    except ImportError as missing:
        raise ImportError("RedisFeedback needs redis-py: pip install redis") from missing
    return redis


def _connect(url: str, timeout: float) -> Any:
    # To the daemon and to redis-cli, a lone word before the @ is the password, not the user.
    url = re.sub(r"^(rediss?://)([^:@]+@)", r"\1:\2", url)
    try:
        return _import_redis().Redis.from_url(
            url, socket_timeout=timeout, socket_connect_timeout=timeout
        )
    except ValueError:
        # The cause could quote a part of the password.
        raise InvalidArgumentError(
            "the Redis URL must look like redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE] or "
            "unix:///PATH, with a password's punctuation percent-encoded"
        ) from None


def _code_of(failure: Exception) -> str:
    kinds = _import_redis().exceptions
    if isinstance(failure, kinds.AuthenticationError):
        return "UNAUTHENTICATED"
    if isinstance(failure, kinds.TimeoutError):
        return "DEADLINE_EXCEEDED"
    of_clusters = kinds.ClusterError | kinds.TryAgainError | kinds.RedisClusterException
    if isinstance(failure, kinds.ConnectionError | kinds.ReadOnlyError | of_clusters):
        return "UNAVAILABLE"
    if "maxmemory" in str(failure):
        return "RESOURCE_EXHAUSTED"
    return _PASSING.get(str(failure).partition(" ")[0], "FAILED_PRECONDITION")


class RedisFeedback(FeedbackSender[str]):
    """Adds feedback to the stream that a daemon reads. Each call returns its entry's id.

    `redis` is the URL of a single Redis, or a client of redis-py, which is left open.
    Give the model's name, or the key that `feedback.stream` is set to. What the daemon cannot use
    goes to the stream clickd:{MODEL}:rejected.
    """

    def __init__(
        self,
        redis: Any,
        *,
        model: str = "",
        stream: str = "",
        timeout: float = 10.0,
        retry_for: float = 10.0,
    ) -> None:
        if not model and not stream:
            raise InvalidArgumentError("give model=, the name in the daemon's config, or stream=")
        # Messages name no model, since daemons of several names may read one stream.
        super().__init__("", retry_for)
        self._stream = stream or f"clickd:{{{model}}}:feedback"
        self._library = _import_redis()
        self._owns_client = isinstance(redis, str)
        self._redis = _connect(redis, timeout) if self._owns_client else redis
        # A pipeline or a client for asyncio would return at once, and send nothing.
        clients = self._library.Redis | self._library.RedisCluster
        if not isinstance(self._redis, clients) or hasattr(self._redis, "execute"):
            raise InvalidArgumentError("give a URL or a redis.Redis, not a pipeline or asyncio's")

    def _deliver(self, payload: bytes) -> str:
        try:
            entry = self._redis.xadd(self._stream, {"pb": payload})
        except (
            self._library.RedisError,
            self._library.exceptions.RedisClusterException,
        ) as failure:
            raise error_of(_code_of(failure), f"Redis: {self._stream}: {failure}") from None
        return entry.decode() if isinstance(entry, bytes) else str(entry)

    def close(self) -> None:
        """Closes the connections that it opened."""
        if self._owns_client:
            self._redis.connection_pool.disconnect()
