"""The messages of protos/clickd/v1, declared here so that installing needs no protoc.

A test holds them equal to the .proto files. They live in a pool of their own, so they cannot
clash with code that a user has generated from those files.
"""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from clickd._errors import InvalidArgumentError

LARGEST_MESSAGE = 16 << 20
MOST_ROWS = 1 << 16

_ROWS = ["string model", "uint32 rows", "Column[] context", "Column[] candidates"]

# Fields are numbered from 1, in this order.
_MESSAGES = {
    "Column": [
        "string name",
        "sfixed64[] ids",
        "bytes[] tokens",
        "float[] numbers",
        "uint32[] lengths",
        "float[] weights",
    ],
    "PredictRequest": _ROWS,
    "PredictResponse": [
        "float[] scores",
        "string version",
        "uint64 step",
        "uint32 unknown_ids",
        "uint32 degraded_ids",
    ],
    "Feedback": [
        *_ROWS,
        "float[] labels",
        "bytes[] impression_ids",
        "bytes[] click_ids",
        "float[] weights",
        "bytes batch_id",
        "bool weights_are_final",
    ],
    "FeedbackResponse": ["uint32 accepted", "uint32 duplicates"],
    "DescribeRequest": ["string model"],
    "DescribeResponse": ["string version", "string settings_json", "double negative_sample_rate"],
    "StatusRequest": [],
    "SaveRequest": ["string path"],
    "LoadRequest": ["string path", "string[] set", "bool force", "bool catch_up", "string since"],
    "RollbackRequest": [],
    "PauseRequest": [],
    "ResumeRequest": ["bool skip", "string until", "string since"],
    "ForgetRequest": ["string feature", "string[] ids"],
    "Report": ["string json"],
}


def _declare_field(message: Any, declaration: str) -> None:
    kind, name = declaration.split()
    field = message.field.add(name=name, number=len(message.field) + 1)
    field.label = field.LABEL_REPEATED if kind.endswith("[]") else field.LABEL_OPTIONAL
    kind = kind.removesuffix("[]")
    if kind in _MESSAGES:
        field.type, field.type_name = field.TYPE_MESSAGE, f".clickd.v1.{kind}"
    else:
        field.type = getattr(field, f"TYPE_{kind.upper()}")


def _make_classes() -> dict[str, Any]:
    file = descriptor_pb2.FileDescriptorProto(
        name="clickd.proto", package="clickd.v1", syntax="proto3"
    )
    for name, declarations in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for declaration in declarations:
            _declare_field(message, declaration)
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(file.SerializeToString())
    return {
        name: message_factory.GetMessageClass(pool.FindMessageTypeByName(f"clickd.v1.{name}"))
        for name in _MESSAGES
    }


MESSAGES = _make_classes()


def serialize(message: Any) -> bytes:
    """gRPC's own refusal of a large message has the code of a full queue, and would be retried."""
    payload: bytes = message.SerializeToString()
    if len(payload) > LARGEST_MESSAGE:
        raise InvalidArgumentError(
            f"the message has {len(payload)} bytes, and the limit is {LARGEST_MESSAGE}; "
            "send fewer rows at a time"
        )
    return payload


def check_count(count: int, what: str) -> None:
    if count > MOST_ROWS:
        raise InvalidArgumentError(
            f"there are {count} {what}, and the limit is {MOST_ROWS}; send fewer at a time"
        )
