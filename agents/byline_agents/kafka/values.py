"""The values of the posts topic to posts: JSON, bare or framed for a Schema Registry, and Avro."""

from collections.abc import Sequence

from byline.arrays import Ints
from byline.posts.batch import BadRecord
from byline.posts.decoder import Decoded, Decoder
from byline.posts.fields import USUAL, Fields
from byline_agents.kafka.registry import FRAME, Registry

_NO_REGISTRY = "it is framed for a Schema Registry and is not JSON; Avro needs --schema-registry"


class Values:
    def __init__(self, fields: Fields = USUAL, registry: Registry | None = None) -> None:
        self.fields, self.registry = fields, registry
        self._decoder = Decoder(fields)

    @property
    def may_wait(self) -> bool:
        return self.registry is not None

    def decode(self, values: Sequence[bytes], offsets: Ints) -> Decoded:
        """With a registry, this may wait for it, and raises if it does not answer."""
        if not values or min(values) >= b"\x01":
            return self._decoder.decode(values, offsets)
        records, causes = list(values), {}
        framed = [row for row, value in enumerate(values) if value[:1] == b"\x00"]
        if self.registry:
            for row, record in zip(
                framed, self.registry.as_json([values[row] for row in framed]), strict=True
            ):
                records[row] = record if isinstance(record, bytes) else b""
                if isinstance(record, str):
                    causes[row] = record
        else:  # a JSON Schema says nothing that reading needs
            for row in framed:
                records[row] = values[row][FRAME:]
                if not records[row].lstrip().startswith((b"{", b"[")):
                    causes[row] = _NO_REGISTRY
        decoded = self._decoder.decode(records, offsets)
        bad = [BadRecord(row, causes.get(row, cause)) for row, cause in decoded.bad]
        return decoded._replace(bad=bad)
