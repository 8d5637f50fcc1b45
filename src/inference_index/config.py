"""index.toml: every key is optional."""

import tomllib
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from inference_index.errors import RegistryError
from inference_index.findings import did_you_mean

CONFIG_FILE = "index.toml"


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, defer_build=True)


class SiteConfig(_Section):
    title: str = "Inference index"
    description: str = "LLM inference results that say what was run, under which conditions, and how far to trust it."
    url: str | None = Field(default=None, pattern=r"^https?://\S+$")  # where the site is published
    # Where this registry's git lives: its web page, or its SSH address.
    repository: str | None = Field(default=None, pattern=r"^(https?://|ssh://|[\w.-]+@[\w.-]+:)\S+$")


class TrustConfig(_Section):
    repositories: list[str] = []  # prefixes of the repositories whose commits count as evidence; empty for any


class Waiver(_Section):
    rule: str
    path: str
    pointer: str | None = None  # left out, the waiver covers that rule in the whole file
    reason: str = Field(min_length=1)

    def covers(self, rule: str, path: str, pointer: str) -> bool:
        return self.rule == rule and self.path == path and self.pointer in (None, pointer)


class Config(_Section):
    site: SiteConfig = SiteConfig()
    trust: TrustConfig = TrustConfig()
    rules: dict[str, Literal["error", "warning", "note", "off"]] = {}
    waivers: list[Waiver] = []

    def waiver(self, rule: str, path: str, pointer: str) -> Waiver | None:
        return next((waiver for waiver in self.waivers if waiver.covers(rule, path, pointer)), None)


def parse_config(text: str) -> Config:
    try:
        return Config.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise RegistryError(f"{CONFIG_FILE} is not TOML: {error}") from None
    except ValidationError as failure:
        keys = [key for section in (Config, SiteConfig, TrustConfig, Waiver) for key in section.model_fields]
        lines = []
        for fault in failure.errors():
            where, last = ".".join(map(str, fault["loc"])), str(fault["loc"][-1])
            place = "It belongs in another section." if last in keys else did_you_mean(last, keys)
            wrong = f"Unknown key. {place}" if fault["type"] == "extra_forbidden" else fault["msg"]
            lines.append(f"{CONFIG_FILE}: {where}: {wrong}".strip())
        raise RegistryError("\n".join(lines)) from None
