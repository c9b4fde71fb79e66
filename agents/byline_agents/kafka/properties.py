"""Connection settings from a properties file, by librdkafka's names, for both Kafka clients.

No message here quotes a value, or a line that might be part of one.
"""

import logging
import re
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from byline.errors import BylineError

log = logging.getLogger("byline")

_ANY = None
_FOR_REGISTRY = (
    "schema.registry.url",
    "basic.auth.user.info",
    "schema.registry.basic.auth.user.info",
    "schema.registry.ssl.ca.location",
    "schema.registry.ssl.certificate.location",
    "schema.registry.ssl.key.location",
    "schema.registry.ssl.key.password",
)
_KNOWN: dict[str, str | None] = {
    "bootstrap.servers": _ANY,
    "client.id": _ANY,
    "session.timeout.ms": r"[1-9]\d{3}|[1-8]\d{4}",
    "security.protocol": "plaintext|ssl|sasl_plaintext|sasl_ssl",
    "sasl.mechanism": "PLAIN|SCRAM-SHA-256|SCRAM-SHA-512",
    "sasl.username": _ANY,
    "sasl.password": _ANY,
    "ssl.ca.location": _ANY,
    "ssl.certificate.location": _ANY,
    "ssl.key.location": _ANY,
    "ssl.key.password": _ANY,
    "ssl.endpoint.identification.algorithm": "https|none",
    **dict.fromkeys(_FOR_REGISTRY, _ANY),
    "basic.auth.credentials.source": _ANY,
}
_FOR_SASL = "sasl.mechanism", "sasl.username", "sasl.password"
_LINE = re.compile(r"([a-z]+(?:\.[\w-]+)*)\s*=\s*(.*)")
_SECURITY = re.compile("ssl|sasl|security")


@dataclass(frozen=True)
class Properties:
    values: Mapping[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            properties = cls(_parse(path.read_text("utf-8-sig"), path))
            properties._check()
        except UnicodeDecodeError:
            raise BylineError(f"{path}: not UTF-8; save it as that") from None
        except ValueError as error:
            raise BylineError(f"{path}: {error}") from None
        return properties

    def uses(self, layer: str) -> bool:
        """Whether the protocol has `ssl` or `sasl` in it."""
        return layer in self.values.get("security.protocol", "").split("_")

    @property
    def for_librdkafka(self) -> dict[str, str]:
        """Only Faust's client joins the group."""
        others = "session.", "schema.", "basic."
        return {name: value for name, value in self.values.items() if not name.startswith(others)}

    @property
    def for_registry(self) -> dict[str, str]:
        given = (name for name in _FOR_REGISTRY if name in self.values)
        return {name.removeprefix("schema.registry."): self.values[name] for name in given}

    @property
    def session_timeout(self) -> float:
        """Seconds for which a killed worker's partitions stand still."""
        return int(self.values.get("session.timeout.ms", 10_000)) / 1000

    def ssl_context(self) -> ssl.SSLContext | None:
        """Python's form of the TLS settings."""
        if not self.uses("ssl"):
            return None
        get = self.values.get
        authority = get("ssl.ca.location")
        try:
            if authority and Path(authority).is_dir():
                context = ssl.create_default_context(capath=authority)
            else:
                context = ssl.create_default_context(cafile=authority)
        except OSError as error:
            raise ValueError(f"ssl.ca.location holds no PEM certificate ({error})") from None
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # judge as librdkafka does
        context.check_hostname = get("ssl.endpoint.identification.algorithm") != "none"
        if certificate := get("ssl.certificate.location"):
            try:
                password = get("ssl.key.password", "")
                context.load_cert_chain(certificate, get("ssl.key.location"), password)
            except OSError as error:
                raise ValueError(
                    f"cannot load the client's certificate and key ({error}); check "
                    "ssl.certificate.location, ssl.key.location and ssl.key.password"
                ) from None
        return context

    def _check(self) -> None:
        for name in self.values:
            if (layer := name.partition(".")[0]) in ("ssl", "sasl") and not self.uses(layer):
                raise ValueError(f"{name} needs a security.protocol with {layer.upper()} in it")
        if self.uses("sasl") and not self.values.keys() >= {*_FOR_SASL}:
            raise ValueError(f"SASL needs all of {', '.join(_FOR_SASL)}")
        self.ssl_context()


def _parse(text: str, path: Path) -> dict[str, str]:
    values, unused = {}, []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not line or line.startswith(("#", "!")):
            continue
        if not (match := _LINE.fullmatch(line)):
            raise ValueError(f"line {number} is not of the form name=value")
        name, value = match[1].replace("sasl.mechanisms", "sasl.mechanism"), match[2]
        if name in _KNOWN:
            values[name] = _checked(name, value)
        elif _SECURITY.search(name):
            usable = ", ".join(filter(_SECURITY.search, _KNOWN))
            raise ValueError(f"line {number}: {name} is not supported; byline takes {usable}")
        else:
            unused.append(str(number))
    if unused:
        log.warning("%s: byline does not use the setting on line %s", path, ", ".join(unused))
    return values


def _checked(name: str, value: str) -> str:
    if not value:
        raise ValueError(f"{name} has no value")
    if not (pattern := _KNOWN[name]):
        return value
    value = value.upper() if pattern.isupper() else value.lower()
    if not re.fullmatch(pattern, value, re.ASCII):
        choices = "from 1000 to 89999" if name.endswith(".ms") else pattern.replace("|", " or ")
        raise ValueError(f"{name} must be {choices}")
    return value
