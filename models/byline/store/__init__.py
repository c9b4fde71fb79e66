"""States on disk: RocksDB tables, and the state folder of a replay."""
