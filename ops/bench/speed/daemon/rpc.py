"""gRPC calls whose messages are plain bytes."""

import os
from collections.abc import Iterator
from pathlib import Path

# Servers are started while channels are open, and no child uses gRPC before its exec.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")

import grpc

CALL_SECONDS = 1800  # only ends a run that hangs
VARINT = 0


def take_varint(data: bytes, at: int) -> tuple[int, int]:
    """The value, and where the next thing starts."""
    if data[at] < 0x80:
        return data[at], at + 1
    higher, after = take_varint(data, at + 1)
    return higher << 7 | data[at] & 0x7F, after


def parse(message: bytes) -> tuple[dict[int, int], dict[int, bytes]]:
    """The last value of each field: the integers, and the strings and packed lists."""
    integers, strings, at = {}, {}, 0
    while at < len(message):
        tag, at = take_varint(message, at)
        value, at = take_varint(message, at)
        if tag & 7 == VARINT:
            integers[tag >> 3] = value
        else:
            strings[tag >> 3], at = message[at : at + value], at + value
    return integers, strings


def read_messages(path: Path) -> Iterator[bytes]:
    """Of a file that wire.write_messages wrote."""
    with path.open("rb") as file:
        while size := file.read(4):
            yield file.read(int.from_bytes(size, "little"))


class Client:
    def __init__(self, address: str) -> None:
        self.address = address
        self.is_starting = True  # so the first call waits for the server
        options = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
        self.channel = grpc.insecure_channel(address, options)

    def call(self, method: str, request: bytes) -> bytes:
        try:
            call = self.channel.unary_unary(method)
            return bytes(call(request, timeout=CALL_SECONDS, wait_for_ready=self.is_starting))
        except grpc.RpcError as error:
            raise SystemExit(f"bench: {method} at {self.address}: {error.details()}") from None
        finally:
            self.is_starting = False

    def close(self) -> None:
        self.channel.close()
