import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;

/** Reads a labels topic to its end, and prints each author's current labels as one JSON object. */
public class Subscriber {
    static final ObjectMapper JSON = new ObjectMapper();

    static Map<String, JsonNode> currentLabels(Consumer<String, String> consumer, String topic)
            throws IOException {
        var partitions = consumer.partitionsFor(topic).stream()
                .map(found -> new TopicPartition(topic, found.partition()))
                .toList();
        if (partitions.isEmpty()) {
            throw new IOException("cannot read " + topic + ": there is no such topic");
        }
        consumer.assign(partitions);
        consumer.seekToBeginning(partitions);
        var ends = consumer.endOffsets(partitions);

        var labels = new HashMap<String, JsonNode>();
        // Judge the end by position: a partition's last offset is a transaction's marker, which
        // no poll returns. A service would go on polling.
        while (partitions.stream().anyMatch(each -> consumer.position(each) < ends.get(each))) {
            for (var record : consumer.poll(Duration.ofMillis(200))) {
                if (record.value() == null) { // a tombstone: the author was erased
                    labels.remove(record.key());
                } else {
                    labels.put(record.key(), JSON.readTree(record.value()).get("labels"));
                }
            }
        }
        return labels;
    }

    public static void main(String[] arguments) throws IOException {
        if (arguments.length != 2) {
            System.err.println("usage: java -cp 'JARS/*' Subscriber.java HOST:PORT APP.labels");
            System.exit(2);
        }
        var settings = new Properties();
        settings.put("bootstrap.servers", arguments[0]);
        settings.put("isolation.level", "read_committed");
        settings.put("allow.auto.create.topics", "false");
        var text = new StringDeserializer();
        try (var consumer = new KafkaConsumer<>(settings, text, text)) {
            // As bytes, the output is UTF-8 in any locale.
            System.out.writeBytes(JSON.writeValueAsBytes(currentLabels(consumer, arguments[1])));
            System.out.println();
        }
    }
}
