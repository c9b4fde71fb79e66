package peer;

import static org.apache.kafka.streams.StreamsConfig.consumerPrefix;
import static org.apache.kafka.streams.StreamsConfig.producerPrefix;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.Repartitioned;
import org.apache.kafka.streams.state.Stores;

/** byline's job in Kafka Streams: BROKER APP TOPIC MODEL FOLDER keyed|unkeyed COMMIT_MS. */
public final class Main {
    public static void main(String[] arguments) throws IOException {
        String app = arguments[1];
        Model model = new Model(Path.of(arguments[3]));
        Topology topology = topology(model, arguments[2], app, arguments[5].equals("keyed"));
        KafkaStreams streams =
                new KafkaStreams(topology, settings(arguments[0], app, arguments[4], arguments[6]));
        streams.setStateListener((state, before) -> {
            if (state == KafkaStreams.State.ERROR) Runtime.getRuntime().halt(1);
        });
        streams.start();
    }

    private static Topology topology(Model model, String topic, String app, boolean keyed) {
        StreamsBuilder builder = new StreamsBuilder();
        builder.addStateStore(Stores.keyValueStoreBuilder(
                        Stores.persistentKeyValueStore(Tally.STORE), Serdes.Bytes(), Serdes.ByteArray())
                .withCachingEnabled());
        KStream<Bytes, Scored> scored = builder
                .stream(topic, Consumed.with(Serdes.ByteArray(), Serdes.ByteArray()))
                .process(() -> new Weigh(model));
        if (!keyed) {
            scored = scored.repartition(
                    Repartitioned.with(Serdes.Bytes(), Scored.SERDE).withName("scored"));
        }
        scored.process(() -> new Tally(model), Tally.STORE)
                .to(app + ".labels", Produced.with(Serdes.Bytes(), Serdes.ByteArray()));
        return builder.build();
    }

    private static Properties settings(String broker, String app, String folder, String commitMs) {
        Properties settings = new Properties();
        settings.put("bootstrap.servers", broker);
        settings.put("application.id", app);
        settings.put("state.dir", folder);
        settings.put("processing.guarantee", "exactly_once_v2");
        settings.put("num.stream.threads", 1);
        settings.put("commit.interval.ms", commitMs);
        settings.put("poll.ms", 25); // a longer wait for records would hold up a commit
        settings.put("statestore.cache.max.bytes", 256L << 20); // every author fits
        settings.put("buffered.records.per.partition", 50_000); // so that none is paused
        settings.put("max.task.idle.ms", -1); // there is no join to keep in time order
        settings.put("rocksdb.config.setter", Rocks.class);
        settings.put("enable.metrics.push", false);
        settings.put(consumerPrefix("enable.metrics.push"), false);
        settings.put(consumerPrefix("max.poll.records"), 5_000);
        settings.put(consumerPrefix("fetch.min.bytes"), 64 << 10);
        settings.put(consumerPrefix("fetch.max.wait.ms"), 25);
        settings.put(consumerPrefix("receive.buffer.bytes"), 2 << 20);
        settings.put(producerPrefix("compression.type"), "lz4");
        settings.put(producerPrefix("batch.size"), 256 << 10);
        settings.put(producerPrefix("linger.ms"), 100); // a commit flushes sooner
        settings.put(producerPrefix("retry.backoff.ms"), 5); // while the last commit completes
        // A JIT that is still compiling must not cost a transaction.
        settings.put(producerPrefix("transaction.timeout.ms"), 60_000);
        return settings;
    }
}
