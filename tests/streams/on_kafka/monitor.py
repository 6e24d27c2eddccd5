"""Reads a worker's metrics."""

import re

import httpx
from prometheus_client.parser import text_string_to_metric_families


def monitor_of(served, worker):
    address = re.search(r"http://127\.0\.0\.1:\d+", served.log(worker))[0]
    return httpx.Client(base_url=address, trust_env=False, timeout=30)


def scrape(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {
        (sample.name.removeprefix("litsift_"), *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }
