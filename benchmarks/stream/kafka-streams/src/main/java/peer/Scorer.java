package peer;

import static peer.Hashes.START;
import static peer.Hashes.absorb;
import static peer.Hashes.mix;
import static peer.Hashes.pair;

import java.util.Arrays;

/** A text's sum of weights and its number of known n-grams, by the `windows` recipe. */
final class Scorer {
    private static final int EDGE = 0x110000, PIECE = 0x110001;
    private static final int WIDTH = 6, ENDING = 3, SHORTEST = 4, LONGEST = 40;

    float sum;
    int known;

    private final Model model;
    private final Tokenizer tokenizer;
    private long[] seen = {};
    private long touched; // a field, so that the JIT keeps the loads that feed it

    Scorer(Model model) {
        this.model = model;
        tokenizer = new Tokenizer(model);
    }

    void score(char[] text, int size) {
        int tokens = tokenizer.tokenize(text, size), count = Math.max(2 * tokens - 1, 0);
        long[] ngrams = tokenizer.hashes, slots = model.slots;
        for (int at = 0; at < tokens - 1; at++) ngrams[tokens + at] = pair(ngrams[at], ngrams[at + 1]);
        // Java has no prefetch. Loads that no branch waits on overlap their cache misses as well.
        long touch = 0;
        for (int at = 0; at < count; at++) touch += slots[model.home(ngrams[at])];
        touched += touch;
        blankRepeats(ngrams, count);

        float total = 0;
        int found = 0;
        for (int at = 0; at < count; at++) {
            if (ngrams[at] == 0) continue;
            int slot = model.find(ngrams[at]);
            if (slots[slot] == 0) continue;
            total += model.weight(slot);
            found++;
            ngrams[at] = 0;
        }
        sum = total;
        known = found;
        for (int at = 0; found > 0 && at < tokens; at++) {
            if (ngrams[at] != 0 && ngrams[at] != Tokenizer.LINK) addPieces(at);
        }
    }

    private void blankRepeats(long[] ngrams, int count) {
        int size = 8 * Integer.highestOneBit(count);
        if (size > seen.length) seen = new long[size];
        Arrays.fill(seen, 0, size, 0);
        for (int at = 0; at < count; at++) {
            long ngram = ngrams[at];
            int slot = (int) (ngram >>> 32) & size - 1;
            while (seen[slot] != 0 && seen[slot] != ngram) slot = slot + 1 & size - 1;
            if (seen[slot] != 0) ngrams[at] = 0;
            seen[slot] = ngram;
        }
    }

    private void addPieces(int token) {
        int start = tokenizer.starts[token], end = tokenizer.ends[token], length = end - start;
        if (length < SHORTEST || length > LONGEST) return;
        if (!Tokenizer.inWord(tokenizer.chars[start + 1])) return;
        for (int at = start - 1; at + WIDTH <= end + 1; at++) addPiece(start, end, at, WIDTH);
        addPiece(start, end, end + 1 - ENDING, ENDING);
    }

    private void addPiece(int start, int end, int from, int width) {
        long state = absorb(START, PIECE);
        for (int at = from; at < from + width; at++) {
            state = absorb(state, start <= at && at < end ? Tokenizer.point(tokenizer.chars[at]) : EDGE);
        }
        sum += model.weight(model.find(mix(state)));
    }
}
