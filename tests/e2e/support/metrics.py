"""/metrics, as Prometheus's own Python parser reads it."""

import pytest


def parsed_metrics(daemon):
    """Each sample's value, by its name and its labels' values."""
    parser = pytest.importorskip("prometheus_client.parser", reason="needs prometheus_client")
    families = list(parser.text_string_to_metric_families(daemon.http("/metrics")[1]))
    assert all(family.documentation and family.type != "unknown" for family in families)
    samples = [sample for family in families for sample in family.samples]
    by_name = {(sample.name, *sample.labels.values()): sample.value for sample in samples}
    assert len(by_name) == len(samples)
    return by_name
