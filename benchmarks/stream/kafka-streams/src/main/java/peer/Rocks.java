package peer;

import java.util.Map;
import org.apache.kafka.streams.state.RocksDBConfigSetter;
import org.rocksdb.Options;

/** The record cache answers for known authors, so most reads that reach RocksDB find nothing. */
public final class Rocks implements RocksDBConfigSetter {
    @Override
    public void setConfig(String store, Options options, Map<String, Object> settings) {
        // Kafka Streams gives the files a Bloom filter, but not the memtable.
        options.setMemtableWholeKeyFiltering(true);
        options.setMemtablePrefixBloomSizeRatio(0.02);
        options.setAllowConcurrentMemtableWrite(false);
    }

    @Override
    public void close(String store, Options options) {}
}
