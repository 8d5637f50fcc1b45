"""Running every rule over a registry."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from functools import cached_property, lru_cache

from inference_index.checks import (
    assets,
    campaigns,
    catalogue,
    figures,
    files,
    finetune,
    identity,
    own_links,
    own_pages,
    predictions,
    recipes,
    repeats,
)
from inference_index.checks.rule import Rule, Subject
from inference_index.config import CONFIG_FILE, Config
from inference_index.errors import RegistryError
from inference_index.findings import LEVELS, Finding, did_you_mean
from inference_index.readings.registry import Readings
from inference_index.records.entry import Entry
from inference_index.records.text.jsontext import Lines
from inference_index.store.load import Snapshot
from inference_index.units import plural

_MODULES = (
    files,
    identity,
    assets,
    figures,
    predictions,
    repeats,
    recipes,
    catalogue,
    campaigns,
    finetune,
    own_pages,
    own_links,
)
RULES = {each.name: each for module in _MODULES for each in vars(module).values() if isinstance(each, Rule)}


@dataclass(frozen=True)
class Audit:
    """A snapshot with its readings and findings: all that a report or a site needs."""

    snapshot: Snapshot
    readings: Readings
    findings: list[Finding]  # waived ones too, as notes

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level == "error"]

    @cached_property
    def by_path(self) -> dict[str, list[Finding]]:
        grouped = defaultdict(list)
        for finding in self.findings:
            grouped[finding.path].append(finding)
        return dict(grouped)

    def is_publishable(self, path: str) -> bool:
        """Whether a file that is no record exists, could be checked for secrets, and holds none."""
        barred = (
            f.rule == "limit" or (f.rule in ("secret", "unreadable") and not f.waived)
            for f in self.by_path.get(path, ())
        )
        return path in self.snapshot.tree.paths and not any(barred)

    def publishable(self, path: str) -> bytes | None:
        return self.snapshot.tree.read(path) if self.is_publishable(path) else None


def read(snapshot: Snapshot) -> Readings:
    return Readings(snapshot.registry, snapshot.config, snapshot.blob)


def audit(snapshot: Snapshot, *, json_schema: bool = False, today: date | None = None) -> Audit:
    _check_rule_names(snapshot.config)
    subject = Subject(snapshot, read(snapshot), today or datetime.now(UTC).date())
    found = list(_found(subject))
    if json_schema:
        from inference_index.checks.published import schema_findings  # jsonschema is slow to import

        found += schema_findings(snapshot.registry)
    levels = snapshot.config.rules
    kept = [_complete(f, snapshot) for f in found if levels.get(f.rule) != "off"]
    return Audit(snapshot, subject.readings, sorted(kept, key=lambda f: (f.path, f.line, f.rule, f.pointer, f.message)))


def summary(records: int, findings: Iterable[Finding]) -> str:
    return f"{plural(records, 'record')}: {tally(findings)}."


def tally(findings: Iterable[Finding]) -> str:
    counts = Counter(finding.level for finding in findings)
    return ", ".join(plural(counts[level], level) for level in LEVELS)


def _found(subject: Subject) -> Iterator[Finding]:
    for entry in subject.registry.entries:
        yield from entry.findings
    yield from figures.doubts(subject)
    for each in RULES.values():
        for fault in each.check(subject) if each.check else ():
            yield fault if isinstance(fault, Finding) else Finding(each.name, *fault)


@lru_cache(maxsize=1)  # a rule reports a file's findings together
def _lines(entry: Entry) -> Lines:
    return Lines(entry.raw)


def _complete(finding: Finding, snapshot: Snapshot) -> Finding:
    config, entry = snapshot.config, snapshot.registry.by_path.get(finding.path)
    line = finding.line or (_lines(entry).of(finding.pointer) if entry and finding.pointer else 1)
    if waiver := config.waiver(finding.rule, finding.path, finding.pointer):
        return replace(finding, line=line, level="note", waived=waiver.reason)
    level = config.rules.get(finding.rule)
    return replace(finding, line=line, level=level if level and level != "off" else RULES[finding.rule].level)


def _check_rule_names(config: Config) -> None:
    for name in (*config.rules, *(waiver.rule for waiver in config.waivers)):
        if name not in RULES:
            raise RegistryError(
                f"{CONFIG_FILE}: there is no rule `{name}`. {did_you_mean(name, RULES)}See `index rules`."
            )
    for name in ("secret", "limit", "unreadable"):  # these keep unchecked files off the site
        if config.rules.get(name) == "off":
            raise RegistryError(f"{CONFIG_FILE}: the rule `{name}` cannot be off. Waive a false alarm in its one file.")
