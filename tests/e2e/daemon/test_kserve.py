"""The Open Inference Protocol, through NVIDIA's client as it comes."""

import json

import numpy as np
import pytest
import tritonclient.grpc
import tritonclient.http
from tritonclient.grpc import service_pb2, service_pb2_grpc
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from support.traffic import assert_same_scores, make_rows, offline_scores, train

ROWS = make_rows(24, seed=5)


class Triton:
    def __init__(self, daemon, way):
        self.way = way
        self.module = tritonclient.grpc if way == "grpc" else tritonclient.http
        address = daemon.address if way == "grpc" else daemon.http_address
        self.client = self.module.InferenceServerClient(address)

    def infer(self, arrays, model="shop", output="scores", **options):
        how = {"binary_data": False} if self.way == "json" else {}
        inputs = []
        for name, array in arrays.items():
            datatype = np_to_triton_dtype(array.dtype)
            inputs.append(self.module.InferInput(name, list(array.shape), datatype))
            inputs[-1].set_data_from_numpy(array, **how)
        outputs = [self.module.InferRequestedOutput(output, **how)] if output else None
        return self.client.infer(model, inputs, outputs=outputs, **options)

    def scores(self, arrays, **options):
        return self.infer(arrays, **options).as_numpy("scores")

    def as_json(self, method, *arguments):
        return method(*arguments, **({"as_json": True} if self.way == "grpc" else {}))


@pytest.fixture
def clients(daemon_on_each_device):
    all_ways = [Triton(daemon_on_each_device, way) for way in ("grpc", "binary", "json")]
    yield all_ways
    for triton in all_ways:
        triton.client.close()


def padded(lists, filler, dtype):
    width = max(map(len, lists))
    return np.array([values + [filler] * (width - len(values)) for values in lists], dtype)


def tensors(rows):
    return {
        "price": np.array([row["price"] for row in rows], np.float32),
        "user": np.array([row["user"] for row in rows], object),
        "item": np.array([row["item"] for row in rows], np.int64),
        "tags": padded([row["tags"] for row in rows], "", object),
    }


def assert_all_score(clients, daemon, arrays, expected, **options):
    for triton in clients:
        assert_same_scores(daemon.clickd.device, triton.scores(arrays, **options), expected)


def test_tritonclient_gets_the_scores_of_clickd_predict(clients, daemon_on_each_device, checkpoint):
    daemon = daemon_on_each_device
    expected = offline_scores(daemon.clickd, checkpoint, ROWS)
    assert len(set(expected)) > 20
    assert_all_score(clients, daemon, tensors(ROWS), expected)
    assert_all_score(clients, daemon, tensors(ROWS), expected, output=None, model_version="1")
    columns = {name: array.reshape(len(ROWS), -1) for name, array in tensors(ROWS).items()}
    assert_all_score(clients, daemon, columns, expected)
    for method in ("ModelInfer", "HttpInfer"):
        assert daemon.metric(f'clickd_requests_total{{method="{method}",code="OK"}}') >= 3


def test_every_datatype_and_a_row_of_context(clients, daemon_on_each_device):
    daemon = daemon_on_each_device
    items = [3, 17, 38]
    expected = daemon.scores([{"price": 12, "user": "u7", "item": item} for item in items])
    for dtype in ("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"):
        arrays = {"price": np.array([12], dtype), "item": np.array(items, dtype)}
        assert_all_score(clients, daemon, arrays | {"user": np.array(["u7"], object)}, expected)
    flags = {"price": np.array([True, False])}
    assert_all_score(clients, daemon, flags, daemon.scores([{"price": 1}, {"price": 0}]))
    for empty in (triton.scores({"item": np.zeros(0, np.int64)}) for triton in clients):
        assert empty.shape == (0,)


def test_large_and_negative_values_keep_their_meaning(serve, clickd, config):
    ids = [2**63 + 5, 2**40 + 1, -3, "0.1"]
    rows = [row | {"item": ids[i % 4]} for i, row in enumerate(make_rows(64))]
    train(clickd, rows, "-c", config)
    daemon = serve(clickd, "--from", "trained")
    expected = daemon.scores([{"item": str(item)} for item in [*ids, 999]])
    assert len(set(expected)) == 5
    cases = [(0, "u8"), (1, "f8"), (2, "i1"), (2, "i4"), (3, "f4"), (3, "f8")]
    for triton in (Triton(daemon, way) for way in ("grpc", "binary", "json")):
        for at, dtype in cases:
            assert triton.scores({"item": np.array([ids[at]], dtype)}) == expected[at], dtype
        large = triton.scores({"price": np.array([2**63], np.uint64)})
        assert large == daemon.scores([{"price": 2.0**63}])
        triton.client.close()


def test_markers_stand_for_missing_ids_and_padding_but_not_for_numbers(
    clients, daemon_on_each_device
):
    rows = [{"price": 3, "item": None, "tags": ["t1"]}, {"price": 3, "item": 5, "tags": []}]
    arrays = {
        "price": np.array([3, 3]),
        "item": np.array([3, 5]),
        "tags": np.array([["t2", "t1"], ["t2", "t2"]], object),
    }
    daemon = daemon_on_each_device
    markers = {"missing_id": 3, "padding_id": "t2"}
    assert_all_score(clients, daemon, arrays, daemon.scores(rows), parameters=markers)
    assert not np.any(clients[0].scores(arrays) == daemon.scores(rows))


def test_probes_metadata_and_the_reply_s_facts(clients, daemon_on_each_device):
    version = daemon_on_each_device.status()["version"]
    for triton in clients[:2]:
        client = triton.client
        assert client.is_server_live() and client.is_server_ready()
        assert client.is_model_ready("shop") and client.is_model_ready("shop", version)
        assert not client.is_model_ready("other") and not client.is_model_ready("shop", "2")
        assert triton.as_json(client.get_server_metadata)["name"] == "clickd"
        model = triton.as_json(client.get_model_metadata, "shop")
        assert (model["name"], model["versions"]) == ("shop", [version])
        assert [(t["name"], t["datatype"], len(t["shape"])) for t in model["inputs"]] == [
            ("price", "FP32", 1),
            ("user", "BYTES", 1),
            ("item", "BYTES", 1),
            ("tags", "BYTES", 2),
        ]
        assert [t["name"] for t in model["outputs"]] == ["scores"]
    unknown = {"item": np.array([1000, 1001, 3])}
    reply = clients[0].infer(unknown, request_id="r-1").get_response()
    assert (reply.id, reply.model_name, reply.model_version) == ("r-1", "shop", version)
    facts = {"step": 20, "unknown_ids": 2, "degraded_ids": 0}
    assert {name: value.int64_param for name, value in reply.parameters.items()} == facts
    reply = clients[1].infer(unknown, request_id='r"2').get_response()
    assert (reply["id"], reply["model_version"], reply["parameters"]) == ('r"2', version, facts)


def test_refusals_name_the_input(clients):
    items = np.array([1, 2])
    cases = [
        ({"item": items}, {"model": "other"}, 'there is no model "other"'),
        ({"item": items}, {"model_version": "7"}, 'version "7" is not serving'),
        ({"item": items}, {"output": "logits"}, 'there is no output "logits"'),
        ({"item": items, "user": np.arange(3)}, {}, "input user has 3 rows, but input item has 2"),
        ({"item": np.ones((2, 1, 1), int)}, {}, "input item: the shape has 3 sizes"),
        ({"item": np.ones((2, 2), int)}, {}, "feature item"),
        ({"item": np.array([2.0**60])}, {}, "came as a float above 2^53"),
        ({"price": np.ones(2, np.float16)}, {}, 'input price: the datatype "FP16" is not taken'),
        ({"price": np.array(["x"], object)}, {}, '"x" is not a number'),
        ({"other": items}, {}, "none of the model's features is given"),
        ({"item": items}, {"parameters": {"missing_id": True}}, "parameter missing_id: expected"),
    ]
    for triton in clients:
        for arrays, options, message in cases:
            with pytest.raises(InferenceServerException) as caught:
                triton.infer(arrays, **options)
            assert message in caught.value.message(), triton.way


def test_grpc_takes_typed_contents_and_checks_raw_ones(daemon):
    def infer(*inputs, raw=()):
        request = service_pb2.ModelInferRequest(inputs=inputs, raw_input_contents=raw)
        reply = service_pb2_grpc.GRPCInferenceServiceStub(daemon.channel).ModelInfer(request)
        return list(np.frombuffer(reply.raw_output_contents[0], np.float32))

    def item(datatype, **contents):
        return {"name": "item", "datatype": datatype, "shape": [2], "contents": contents}

    expected = list(daemon.scores([{"item": 3}, {"item": 4}]))
    fields = {"INT8": "int", "INT64": "int64", "UINT16": "uint", "UINT64": "uint64"}
    for datatype, field in (fields | {"FP32": "fp32", "FP64": "fp64"}).items():
        assert infer(item(datatype, **{f"{field}_contents": [3, 4]})) == expected
    assert infer(item("BYTES", bytes_contents=[b"3", b"4"])) == expected
    for inputs, raw, message in [
        ([item("INT64", int_contents=[3, 4])], [], "has 0 INT64 values, but its shape asks for 2"),
        ([item("INT64")], [bytes(15)], "has 15 bytes, but its shape asks for 16"),
        ([item("INT64")], [bytes(16)] * 2, "2 raw_input_contents for 1 inputs"),
        ([item("INT64", int64_contents=[3, 4])], [bytes(16)], "not both"),
        ([item("BYTES")], [b"\1\0\0\0a\xff\xff\xff\xffb"], "value 1 is cut short"),
        ([item("BYTES")], [bytes(12)], "has 3 BYTES values"),
        ([item("BYTES") | {"shape": [-1]}], [], "the shape has -1 rows"),
        ([item("BYTES") | {"shape": [2, 2**62]}], [], "values a row"),
    ]:
        with pytest.raises(Exception, match=message):
            infer(*inputs, raw=raw)


def test_json_as_other_clients_write_it(daemon):
    def infer(*inputs, **headers):
        body = {"id": None, "outputs": None, "extra": {"a": [[1]]}, "inputs": inputs}
        return daemon.post("/v2/models/sh%6fp/infer", json.dumps(body), **headers)

    tags = {"data": [["t1", None], ["t2", "t3"]], "shape": [2, 2], "datatype": "BYTES"}
    tags["name"] = "tags"
    status, reply = infer(tags)
    assert status == 200 and "id" not in reply
    expected = daemon.scores([{"tags": ["t1"]}, {"tags": ["t2", "t3"]}])
    assert_same_scores("cpu", reply["outputs"][0]["data"], expected)
    deep = json.loads("[" * 40 + "]" * 40)
    for change, message in [
        ({"data": [["a"], ["b", "c", "d"]]}, "input tags: row 1 has 3 values, but row 0 has 1"),
        ({"data": [["a", "b", "c", "d"]]}, "its data is [1, 4], but its shape is [2, 2]"),
        ({"data": ["a"]}, "has 1 BYTES values, but its shape asks for 4"),
        ({"datatype": "INT64"}, "each value must be an integer"),
        ({"datatype": None}, 'needs a "name", a "datatype" and a "shape"'),
        ({"shape": [2, -2]}, "`-2` is not a size"),
        ({"data": None}, 'give either "data" or'),
        ({"data": None, "parameters": {"binary_data_size": 8}}, "only 0 bytes are left"),
        ({"more": deep}, "nested more than 32 deep"),
    ]:
        status, reply = infer({"name": "tags"} | tags | change)
        assert status == 400 and message in reply["error"]
    for length in ("9999", "-1", "1e2", "9" * 30):
        status, reply = infer(tags, **{"Inference-Header-Content-Length": length})
        assert status == 400 and "but the body has" in reply["error"]
    assert 'give "inputs"' in infer()[1]["error"]
