package peer;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import java.util.Arrays;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;

/** Folds a score into its author's two bytes, and emits an update when their band changes. */
final class Tally extends ContextualProcessor<Bytes, Scored, Bytes, byte[]> {
    static final String STORE = "authors";

    private final Model model;
    // By the code of a mean.
    private final int[] bands;
    private final String[] labels;
    private final StringBuilder json = new StringBuilder();
    private KeyValueStore<Bytes, byte[]> states;

    Tally(Model model) {
        this.model = model;
        bands = new int[model.means.length];
        labels = new String[bands.length];
        for (int code = 0; code < bands.length; code++) {
            double odds = Math.abs(model.means[code]);
            int best = model.means[code] > 0 ? 1 : 0;
            bands[code] = best * (model.thresholds.length + 1);
            for (double threshold : model.thresholds) bands[code] += odds >= threshold ? 1 : 0;
            double probability = Math.min(Math.floor(1 / (1 + Math.exp(-odds)) * 1e4), 9999) / 1e4;
            json.setLength(0);
            quote(",\"labels\":{", model.attribute);
            quote(":{\"label\":", model.classes[best]);
            labels[code] = json + ",\"probability\":" + probability + "}},\"evidence\":";
        }
    }

    @Override
    public void init(ProcessorContext<Bytes, byte[]> context) {
        super.init(context);
        states = context.getStateStore(STORE);
    }

    @Override
    public void process(Record<Bytes, Scored> record) {
        Scored post = record.value();
        byte[] old = states.get(record.key());
        long seed = Hashes.pair(Hashes.of(record.key().get()), Hashes.of(post.id()));
        double mean = old == null ? model.priorMean : model.means[old[0] & 0xFF];
        double seen = old == null ? 0 : model.counts[old[1] & 0xFF];
        mean += (post.sum() - post.known() * mean) / (model.priorWeight + seen + post.known());
        int code = round(model.means, mean, seed, 1);
        int count = round(model.counts, seen + post.known(), seed, 0);
        byte[] state = {(byte) code, (byte) count};
        if (!Arrays.equals(old, state)) states.put(record.key(), state);
        if (old == null || bands[old[0] & 0xFF] != bands[code]) {
            context().forward(record.withValue(update(record.key(), post, code, count)));
        }
    }

    /** One of the two points around a value, at random and right on average. */
    private static int round(double[] grid, double value, long seed, int draw) {
        double chance = (Hashes.pair(seed, draw) >>> 11) * 0x1p-53;
        int below = 0, above = grid.length - 1;
        while (above - below > 1) {
            int middle = below + above >>> 1;
            if (grid[middle] <= value) below = middle;
            else above = middle;
        }
        return chance * (grid[above] - grid[below]) < value - grid[below] ? above : below;
    }

    private byte[] update(Bytes author, Scored post, int code, int count) {
        json.setLength(0);
        quote("{\"author\":", new String(author.get(), UTF_8));
        json.append(labels[code]).append(Math.max((long) Math.rint(model.counts[count]), 1));
        quote(",\"model\":", model.name);
        quote(",\"post\":", new String(post.id(), UTF_8));
        quote(",\"time\":", post.time());
        return json.append('}').toString().getBytes(UTF_8);
    }

    private void quote(String before, String value) {
        json.append(before);
        if (value.isEmpty()) {
            json.append("null");
        } else {
            JsonStringEncoder.getInstance().quoteAsString(value, json.append('"'));
            json.append('"');
        }
    }
}
