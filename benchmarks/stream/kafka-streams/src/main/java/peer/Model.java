package peer;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;

/** A model of one two-class attribute, as benchmarks/stream/export.py writes it. */
final class Model {
    private static final int VERSION = 1;

    final String name, attribute;
    final String[] classes;
    final int[] table, pool;
    final double[] means, counts, thresholds;
    final double priorMean, priorWeight;
    /** Open-addressed pairs of a hash and its weight's bits, so a lookup misses the cache once. */
    final long[] slots;

    Model(Path path) throws IOException {
        ByteBuffer in = ByteBuffer.wrap(Files.readAllBytes(path));
        if (in.getInt() != VERSION) throw new IOException(path + " is stale; export it again");
        name = text(in);
        attribute = text(in);
        classes = new String[] {text(in), text(in)};
        table = ints(in);
        pool = ints(in);
        means = doubles(in);
        counts = doubles(in);
        thresholds = doubles(in);
        double[] prior = doubles(in);
        priorMean = prior[0];
        priorWeight = prior[1];
        int[] weights = ints(in);
        slots = new long[8 * Integer.highestOneBit(in.getInt())];
        for (int weight : weights) {
            long hash = in.getLong();
            int slot = find(hash);
            slots[slot] = hash;
            slots[slot + 1] = weight;
        }
    }

    int home(long hash) {
        return (int) hash << 1 & slots.length - 1;
    }

    /** The slot that holds a hash, or else the empty one where it belongs. */
    int find(long hash) {
        int slot = home(hash);
        while (slots[slot] != hash && slots[slot] != 0) slot = slot + 2 & slots.length - 1;
        return slot;
    }

    /** An empty slot weighs 0. */
    float weight(int slot) {
        return Float.intBitsToFloat((int) slots[slot + 1]);
    }

    private static String text(ByteBuffer in) {
        byte[] bytes = new byte[in.getInt()];
        in.get(bytes);
        return new String(bytes, UTF_8);
    }

    private static int[] ints(ByteBuffer in) {
        int[] values = new int[in.getInt()];
        for (int at = 0; at < values.length; at++) values[at] = in.getInt();
        return values;
    }

    private static double[] doubles(ByteBuffer in) {
        double[] values = new double[in.getInt()];
        for (int at = 0; at < values.length; at++) values[at] = in.getDouble();
        return values;
    }
}
