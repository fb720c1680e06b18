"""The gRPC contracts, for the stock grpcio client.

The message classes come from the build's descriptor set, so that no protoc is needed.
"""

import os

# The tests start programs while calls are in flight, and never use gRPC in the child.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")

import grpc
from google.protobuf import descriptor_pb2, message_factory

from support.program import BUILD

CALL_SECONDS = 120  # only ends a test that hangs

_descriptors = (BUILD / "generated" / "protos" / "descriptor_set.bin").read_bytes()
MESSAGES = message_factory.GetMessages(
    descriptor_pb2.FileDescriptorSet.FromString(_descriptors).file
)
Column = MESSAGES["clickd.v1.Column"]
PredictRequest = MESSAGES["clickd.v1.PredictRequest"]
Feedback = MESSAGES["clickd.v1.Feedback"]


def open_channel(address):
    """A connection of its own, so that none lingers from an earlier daemon at that address."""
    options = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
    return grpc.insecure_channel(address, options)


def method(channel, name):
    """The callable for a unary method, given as "package.Service/Method"."""
    described = Column.DESCRIPTOR.file.pool.FindMethodByName(name.replace("/", "."))
    return channel.unary_unary(
        f"/{name}",
        request_serializer=lambda m: m if isinstance(m, bytes) else m.SerializeToString(),
        response_deserializer=MESSAGES[described.output_type.full_name].FromString,
    )


def refusal(call, *arguments, **options):
    """The status code's name and the message of a call that must fail."""
    try:
        reply = call(*arguments, **options)
    except grpc.RpcError as error:
        return error.code().name, error.details()
    raise AssertionError(f"the call was answered: {reply}")


def token_column(name, values):
    """A value is a list, a single value, or None for missing."""
    lists = [[] if v is None else v if isinstance(v, list) else [v] for v in values]
    tokens = [str(item).encode() for items in lists for item in items]
    return Column(name=name, tokens=tokens, lengths=map(len, lists))


def columns(rows):
    names = dict.fromkeys(name for row in rows for name in row if name not in ("label", "weight"))
    return [token_column(name, [row.get(name) for row in rows]) for name in names]


def request(rows, **fields):
    return PredictRequest(rows=len(rows), candidates=columns(rows), **fields)


def feedback(rows, **fields):
    return Feedback(
        rows=len(rows),
        candidates=columns(rows),
        labels=[row["label"] for row in rows],
        weights=[row["weight"] for row in rows if "weight" in row],
        **fields,
    )
