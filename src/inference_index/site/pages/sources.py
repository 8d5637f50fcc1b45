"""Where the results come from: the page of all origins, and what an origin's own page shows."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import partial

from inference_index.checks.rule import Rule
from inference_index.checks.run import RULES
from inference_index.readings.agreement import UNNAMED, person_of
from inference_index.readings.sweep import SweepReading
from inference_index.records.origin import Origin
from inference_index.site.context import Routes, Site
from inference_index.site.pages.lists import WITH_NO_ORIGIN, list_address
from inference_index.site.pages.record_tables import RelatedRecords, related_records

# The fields of an origin's rules that are not plain words already.
_AMENDED = {
    "devices": "device count",
    "memory_gb": "memory",
    "ram_gb": "RAM",
    "kv_type": "cache type",
    "gpu_layers": "offload",
    "n_cpu_moe": "offload",
    "may_be_cached": "cache state",
    "url": "link",
    "leave_out": "left out",
}


@dataclass(frozen=True)
class SourceCounts:
    id: str  # empty for the sweeps that name no origin
    origin: Origin | None
    sweeps: int
    people: int
    devices: int
    models: int
    findings: list[tuple[Rule, int]]  # the commonest first

    @property
    def address(self) -> str:
        """Of the list of just its results."""
        return list_address("speed-sweep", self.id or WITH_NO_ORIGIN)


@dataclass(frozen=True)
class SourcesView:
    sources: list[SourceCounts]


@dataclass(frozen=True)
class OriginView:
    source: SourceCounts
    reasons: list[tuple[str, str]]  # what the import settled for some runs, and why
    sweeps: RelatedRecords | None


def routes(site: Site) -> Routes:
    yield "sources/index.html", partial(_page, site)


def _page(site: Site) -> bytes:
    by_origin: dict[str, list[SweepReading]] = defaultdict(list, {key: [] for key in site.registry.origins})
    for reading in site.readings.sweeps.values():
        by_origin[reading.origin or ""].append(reading)
    sources = [_counts(site, key, sweeps) for key, sweeps in by_origin.items()]
    sources.sort(key=lambda source: (not source.id, -source.sweeps))
    return site.render("sources.html", "sources/", "Sources", SourcesView(sources))


def origin_view(site: Site, origin_id: str) -> OriginView:
    sweeps = [reading for reading in site.readings.sweeps.values() if reading.origin == origin_id]
    listed = related_records(site, origin_id, "speed-sweep", [reading.id for reading in sweeps])
    return OriginView(_counts(site, origin_id, sweeps), _reasons(site.registry.origins[origin_id]), listed)


def _reasons(origin: Origin) -> list[tuple[str, str]]:
    settled: dict[str, set[str]] = defaultdict(set)
    for rule in origin.rules:
        settled[rule["why"]].update(_AMENDED.get(field, field) for field in rule["then"])
    return [(", ".join(sorted(fields)), why) for why, fields in settled.items()]


def _counts(site: Site, origin_id: str, sweeps: list[SweepReading]) -> SourceCounts:
    deployments = [reading.deployment for reading in sweeps if reading.deployment]
    paths = {site.registry.path("speed-sweep", reading.id) for reading in sweeps}
    paths |= {site.registry.path("recipe", each.recipe.id) for each in deployments}
    rules = Counter(finding.rule for path in sorted(paths) for finding in site.audit.by_path.get(path, ()))
    return SourceCounts(
        origin_id,
        site.registry.origins.get(origin_id),
        sweeps=len(sweeps),
        people=len(set(map(person_of, sweeps)) - {UNNAMED}),
        devices=len({each.recipe.hardware_id for each in deployments}),
        models=len({each.instance.model_id for each in deployments if each.instance}),
        findings=[(RULES[name], count) for name, count in rules.most_common()],
    )
