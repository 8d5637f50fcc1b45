"""Checking records as other clients do: with jsonschema and the published schemas."""

from collections.abc import Iterator

from jsonschema import Draft202012Validator

from inference_index.findings import Finding, pointer
from inference_index.records.collections import COLLECTIONS
from inference_index.records.registry import Registry
from inference_index.records.schema import json_schema


def schema_findings(registry: Registry) -> Iterator[Finding]:
    validators = {name: Draft202012Validator(json_schema(each.model)) for name, each in COLLECTIONS.items()}
    for entry in registry.entries:
        if any(finding.rule in ("shape", "not-finite") for finding in entry.findings) or not (data := entry.public()):
            continue  # already reported
        for error in validators[entry.collection].iter_errors(data):
            hint = "The models accept this record, so please report the difference as a bug."
            yield Finding("json-schema", entry.path, pointer(*error.absolute_path), error.message[:300], hint)
