"""RocksDB tables."""

import random

import pytest

from byline.errors import BylineError
from byline.store.table import RESERVED, Table


@pytest.fixture
def table(tmp_path):
    return Table(tmp_path, "Try again")


def test_a_table_holds_what_a_dictionary_would(table):
    draw, expected = random.Random(0), {}
    for _ in range(60):
        writes = {b"%d" % draw.randrange(50): draw.choice([None, b"", b"ab"]) for _ in range(9)}
        table.write(writes | {RESERVED + b"note": b"not an author"})
        expected |= writes
        draw.choice([table.sweep, table.sync, table.compact])()
        assert table.get([*expected]) == [*expected.values()]
        assert [*table.items()] == sorted(each for each in expected.items() if each[1] is not None)


@pytest.mark.parametrize("compacted", [False, True])
@pytest.mark.parametrize("key", [b"A first", b"m middle", b"z last"])
def test_a_sweep_leaves_no_trace_of_a_deleted_key(table, key, compacted):
    table.write({b"ann": b"1", key: b"2", b"yan": b"3"})
    if compacted:
        table.compact()
    table.write({key: None})
    table.sweep()
    # The tables' files are compressed, so ask RocksDB what is in them.
    assert sum(each["num_deletions"] for each in table._db.live_files()) == 0
    for path in table.folder.iterdir():
        assert key not in path.read_bytes()
        assert key.hex().upper().encode() not in path.read_bytes()


def test_damage_is_not_taken_for_the_end(table):
    table.write(
        {random.Random(number).randbytes(8).hex().encode(): b"ab" for number in range(9000)}
    )
    table.compact()
    table.close()
    (path,) = table.folder.glob("*.sst")
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(b"damage")
    with pytest.raises(BylineError, match=r"Corruption.*Try again"):
        list(Table(table.folder, "Try again").items())
