package peer;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;

/** What is left of a post once it is weighed. Only this crosses the repartition topic. */
record Scored(float sum, int known, byte[] id, String time) {
    private static final int FIXED = 10;
    static final Serde<Scored> SERDE =
            Serdes.serdeFrom((topic, scored) -> scored.bytes(), (topic, bytes) -> of(bytes));

    private byte[] bytes() {
        byte[] when = time.getBytes(UTF_8);
        return ByteBuffer.allocate(FIXED + id.length + when.length)
                .putFloat(sum).putInt(known).putShort((short) id.length).put(id).put(when).array();
    }

    private static Scored of(byte[] bytes) {
        ByteBuffer in = ByteBuffer.wrap(bytes);
        float sum = in.getFloat();
        int known = in.getInt();
        byte[] id = new byte[in.getShort()];
        in.get(id);
        return new Scored(sum, known, id, new String(bytes, in.position(), in.remaining(), UTF_8));
    }
}
