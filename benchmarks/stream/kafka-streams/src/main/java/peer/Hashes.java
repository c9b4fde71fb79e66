package peer;

/** The hashes of byline.hashing, which a model's vocabulary and the random rounding rest on. */
final class Hashes {
    static final long START = 0xCBF29CE484222325L;

    static long absorb(long state, int unit) {
        return (state ^ unit) * 0x100000001B3L;
    }

    /** Never 0, which marks an empty slot. */
    static long mix(long state) {
        state = (state ^ state >>> 30) * 0xBF58476D1CE4E5B9L;
        state = (state ^ state >>> 27) * 0x94D049BB133111EBL;
        state ^= state >>> 31;
        return state == 0 ? 1 : state;
    }

    static long pair(long first, long second) {
        return mix(first * 0x9E3779B97F4A7C15L + second);
    }

    static long of(byte[] bytes) {
        long state = START;
        for (byte each : bytes) state = absorb(state, each & 0xFF);
        return mix(state);
    }
}
