"""Posts in Parquet. Only their columns are read."""

from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from byline.posts.arrow import as_text, batch_of
from byline.posts.fields import Fields
from byline.posts.reading import FileError, Stretch, damaged, places_in

SIGN = b"PAR1"
_ROWS = 4096


def read_parquet(file: IO[bytes], fields: Fields) -> Iterator[Stretch]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        parquet = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        titles = _flat(parquet.schema_arrow.empty_table()).column_names
        names = [None if place is None else titles[place] for place in places_in(titles, fields)]
        wanted, done = list(dict.fromkeys(filter(None, names))), 0
        for rows in parquet.iter_batches(_ROWS, columns=wanted, use_threads=False):
            table = _flat(pa.table(rows))
            places = [table.column_names.index(name) if name else None for name in names]
            yield _stretch(table, places, done + 1)
            done += len(table)
    except pa.ArrowException as error:
        raise damaged(error) from None
    except ValueError as error:
        raise FileError(str(error)) from None


def _stretch(table: Any, places: list[int | None], first: int) -> Stretch:
    columns, flaws = as_text(table, places)
    posts, is_bad = batch_of(columns, first), np.any(list(flaws.values()), axis=0)
    causes = [
        f"row {first + row:,}: {next(cause for cause, rows in flaws.items() if rows[row])}"
        for row in np.flatnonzero(is_bad).tolist()
    ]
    return Stretch(posts[np.flatnonzero(~is_bad)] if causes else posts, 0, len(causes), causes)


def _flat(table: Any) -> Any:
    """With a column `user.name` for the field `name` of a column `user`."""
    import pyarrow as pa

    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table
