"""Filling a posts topic from record batches that were encoded and compressed beforehand.

A producer would take longer to fill a topic than an engine takes to read it, and at a steady
rate it would compete with the engine for the cores. These requests cost the sender next to nothing.
"""

import socket
import struct
from itertools import islice

import cramjam
import numpy as np
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from aiokafka.record.util import calc_crc32c

from byline.strings import Strings
from byline_agents.kafka.murmur import partitions_of

PARTITIONS = 8
POSTS_A_REQUEST = 2000
_HEADER, _LZ4 = 61, 3  # a record batch's size before its records, and the attribute
_FRAME = bytes.fromhex("04224d18604082")  # independent blocks of up to 64 kB
_BLOCK = 63 << 10  # so that one which does not compress still fits
_PRODUCE = struct.pack(">hhihhhi", 0, 3, 0, -1, -1, -1, 60_000)  # version 3, acks=all


def encode(keys, values, each):
    """For each request, its lz4 batches by partition. Posts with no key go round in turn."""
    is_keyed = keys[0] is not None
    homes = partitions_of(Strings.of(keys), PARTITIONS) if is_keyed else np.arange(len(keys))
    records, requests = zip((homes % PARTITIONS).tolist(), keys, values, strict=True), []
    while some := list(islice(records, each)):
        parts = {}
        for partition, key, value in some:
            parts.setdefault(partition, []).append((key and key.encode(), value))
        requests.append({partition: _batch(part) for partition, part in parts.items()})
    return requests


def _batch(records):
    builder = DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, 2**30)
    for offset, (key, value) in enumerate(records):
        builder.append(offset, 0, key, value, [])
    whole = memoryview(builder.build())
    checked = struct.pack(">h", _LZ4) + whole[23:_HEADER] + _compressed(whole[_HEADER:])
    return struct.pack(">qiibI", 0, 9 + len(checked), -1, 2, calc_crc32c(checked)) + checked


def _compressed(data):
    """A frame like librdkafka's. aiokafka's has checksums, which every reader would pay for."""
    pieces = (data[at : at + _BLOCK].tobytes() for at in range(0, len(data), _BLOCK))
    blocks = (bytes(cramjam.lz4.compress_block(piece, store_size=False)) for piece in pieces)
    return b"".join([_FRAME, *(struct.pack("<I", len(each)) + each for each in blocks), bytes(4)])


class Loader:
    """A connection to the one node that leads every partition."""

    def __init__(self, broker, topic):
        host, _, port = broker.rpartition(":")
        self._socket = socket.create_connection((host, int(port)), 120)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._answers = self._socket.makefile("rb")
        self._topic = struct.pack(">ih", 1, len(topic)) + topic.encode()

    def send(self, batches):
        """Return once the broker has them."""
        parts = [struct.pack(">ii", number, len(data)) + data for number, data in batches.items()]
        request = b"".join([_PRODUCE, self._topic, struct.pack(">i", len(parts)), *parts])
        self._socket.sendall(struct.pack(">i", len(request)) + request)
        answer = self._answers.read(*struct.unpack(">i", self._answers.read(4)))
        for partition, error, *_ in struct.iter_unpack(">ihqq", answer[len(self._topic) + 8 : -4]):
            if error:
                raise RuntimeError(f"partition {partition} refused a batch: Kafka's error {error}")

    def fill(self, requests):
        for batches in requests:
            self.send(batches)

    def close(self):
        self._answers.close()
        self._socket.close()
