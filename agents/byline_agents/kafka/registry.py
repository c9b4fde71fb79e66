"""A Schema Registry, and the values that are framed for one."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import msgspec

from byline.errors import BylineError
from byline.posts.batch import RECORD_LIMIT
from byline.posts.decoder import TOO_LONG
from byline_agents.kafka.properties import Properties

if TYPE_CHECKING:
    from confluent_kafka.schema_registry import SchemaRegistryClient

FRAME = 5  # bytes: a zero, and the schema's id
_NO_SUCH_SCHEMA = 40403
_RETRIES = {"timeout": 5, "max.retries": 6, "retries.max.wait.ms": 10_000}  # about half a minute
_URL = re.compile(r"https?://[^\s,]+(?:,\s*https?://[^\s,]+)*")


class Registry:
    """Nothing is loaded or checked until a framed value comes, since none may."""

    def __init__(self, settings: dict[str, str]) -> None:
        self._settings = settings
        self._name = "the Schema Registry at " + re.sub(r"//[^,]*@", "//", settings["url"])
        self._kinds: dict[bytes, str] = {}  # by frame

    @classmethod
    def at(cls, url: str | None, properties: Properties) -> Self | None:
        if url and not _URL.fullmatch(url):
            raise BylineError("--schema-registry must start with http:// or https://")
        settings = properties.for_registry | ({"url": url} if url else {})
        return cls(settings) if "url" in settings else None

    @cached_property
    def _client(self) -> "SchemaRegistryClient":
        from confluent_kafka.schema_registry import SchemaRegistryClient

        return SchemaRegistryClient(self._settings | _RETRIES)

    @cached_property
    def _read_avro(self) -> Callable[[bytes], object]:
        from confluent_kafka.schema_registry.avro import AvroDeserializer

        read: Callable[[bytes], object] = AvroDeserializer(self._client)
        return read

    def as_json(self, values: Sequence[bytes]) -> Iterator[bytes | str]:
        """Each framed value as JSON, or why it cannot be."""
        unknown: set[bytes] = set()  # not for longer: the id may be given out tomorrow
        for value in values:
            if (frame := value[:FRAME]) not in self._kinds and frame not in unknown:
                if len(frame) == FRAME and (kind := self._kind_of(int.from_bytes(frame))):
                    self._kinds[frame] = kind
                else:
                    unknown.add(frame)
            match self._kinds.get(frame):
                case "JSON":
                    yield value[FRAME:]
                case "AVRO":
                    yield self._from_avro(value) if len(value) <= RECORD_LIMIT else TOO_LONG
                case None:
                    yield f"{self._name} has no schema {int.from_bytes(frame)}"
                case _:
                    yield "its schema is neither Avro nor JSON Schema"

    def _kind_of(self, number: int) -> str | None:
        """Fetches all that reading will need, so that an outage is never taken for a bad record."""
        from confluent_kafka.schema_registry.error import SchemaRegistryError

        if number >= 2**31:
            return None
        try:
            schema = self._client.get_schema(number)
            kind = schema.schema_type or "AVRO"
            references = list(schema.references or ()) if kind == "AVRO" else []
            for each in references:
                found = self._client.get_version(each.subject or "", each.version or "latest", True)
                references += [
                    new for new in found.schema.references or () if new not in references
                ]
        except SchemaRegistryError as error:
            if error.error_code == _NO_SUCH_SCHEMA:
                return None
            raise self._failure(f"HTTP status {error.http_status_code}") from None
        except Exception as error:  # noqa: BLE001  (which HTTP library raises varies by version)
            raise self._failure(type(error).__name__) from None
        return str(kind)

    def _from_avro(self, value: bytes) -> bytes | str:
        read = self._read_avro
        try:
            return msgspec.json.encode(_textual(read(value)), enc_hook=str)
        except Exception as error:  # noqa: BLE001  (any kind, and its message may quote the post)
            return f"it does not fit its Avro schema ({type(error).__name__})"

    def _failure(self, cause: str) -> BylineError:
        return BylineError(
            f"{self._name} gave no schema ({cause}); check --schema-registry, and "
            "basic.auth.user.info in --kafka-config. No post is lost by this"
        )


def _textual(value: Any) -> Any:
    """Text may be kept as Avro's bytes, which JSON would turn into base64."""
    if type(value) is dict:
        return {name: _textual(part) for name, part in value.items()}
    if type(value) is list:
        return list(map(_textual, value))
    return value.decode(errors="replace") if type(value) is bytes else value
