package peer;

import static peer.Hashes.START;
import static peer.Hashes.absorb;
import static peer.Hashes.mix;

import java.util.Arrays;

/**
 * The tokens of docs/scoring.md, in arrays that are reused. A char is a code point (21 bits), its
 * kind (4 bits) and a mark's rank (7 bits), as in byline.text.alphabet.
 */
final class Tokenizer {
    static final long LINK = 0x6C696E6B6C696E6BL;
    private static final int SPACE = 0, LETTER = 1, MARK = 2, SIGN = 3, EMOJI = 5, FLAG = 6;
    private static final int MODIFIER = 7, JOINER = 8, EXPANDS = 9;
    private static final int AS_SIGN = SIGN << 21, AS_LETTER = LETTER << 21;
    private static final int KEYCAP = 0x20E3 | MODIFIER << 21;
    private static final int PADDING = 4, LONGEST_EXPANSION = 18, MOST_MARKS = 30;

    int[] chars = {}, starts, ends;
    /** With room for the bigrams after the tokens. */
    long[] hashes;

    private final int[] table, pool;
    private long hash;

    Tokenizer(Model model) {
        table = model.table;
        pool = model.pool;
    }

    static int point(int c) {
        return c & 0x1FFFFF;
    }

    static boolean inWord(int c) {
        return kind(c) == LETTER || kind(c) == MARK;
    }

    private static int kind(int c) {
        return c >>> 21 & 15;
    }

    private static int rank(int c) {
        return c >>> 25;
    }

    /** Returns how many tokens there are. */
    int tokenize(char[] text, int size) {
        int length = normalize(text, size), at = 0, count = 0;
        boolean quoted = false;
        while (at < length) {
            int c = chars[at], kind = kind(c), end;
            if (kind == SPACE || kind == JOINER) {
                at++;
                continue;
            }
            if (kind == LETTER) {
                end = word(at);
                if (startsLink(at, end)) {
                    end = linkEnd(end, quoted);
                    hash = LINK;
                }
            } else if (startsTag(at)) {
                if (c == ('@' | AS_SIGN) && count > 0 && isRetweet(count - 1)) return count - 1;
                end = word(at);
            } else {
                end = symbol(at);
                quoted |= isQuote(c);
            }
            hashes[count] = hash;
            starts[count] = at;
            ends[count++] = at = end;
        }
        return count;
    }

    private int normalize(char[] text, int size) {
        int room = size * LONGEST_EXPANSION + PADDING, count = 0;
        if (room > chars.length) {
            chars = new int[room];
            starts = new int[room];
            ends = new int[room];
            hashes = new long[2 * room];
        }
        int[] chars = this.chars, table = this.table;
        for (int at = 0; at < size; at++) {
            int point = text[at];
            if (point < 0x80) {
                chars[count++] = table[point];
                continue;
            }
            point = Character.codePointAt(text, at, size);
            at += Character.charCount(point) - 1;
            int c = table[point];
            if (kind(c) != EXPANDS) count = append(count, c);
            else for (int n = 0; n < rank(c); n++) count = append(count, pool[point(c) + n]);
        }
        Arrays.fill(chars, count, count + PADDING, 0);
        return count;
    }

    private int append(int count, int c) {
        int before = count > 0 ? kind(chars[count - 1]) : SIGN;
        if (kind(c) == JOINER && before != EMOJI && before != MODIFIER) return count;
        if (c == KEYCAP && count > 0) chars[count - 1] = point(chars[count - 1]) | AS_SIGN;
        int at = count, earliest = Math.max(count - MOST_MARKS, 0);
        for (; rank(c) > 0 && at > earliest && rank(chars[at - 1]) > rank(c); at--) {
            chars[at] = chars[at - 1];
        }
        chars[at] = c;
        return count + 1;
    }

    private int word(int at) {
        int[] chars = this.chars;
        long state = START;
        int c = chars[at];
        do {
            state = absorb(state, point(c));
            c = chars[++at];
        } while (inWord(c) || c == ('\'' | AS_SIGN) && kind(chars[at + 1]) == LETTER);
        hash = mix(state);
        return at;
    }

    private int symbol(int start) {
        int end = start + (kind(chars[start]) == FLAG && kind(chars[start + 1]) == FLAG ? 2 : 1);
        while (true) {
            int kind = kind(chars[end]);
            if (kind == MARK || kind == MODIFIER) end++;
            else if (kind == JOINER && kind(chars[end + 1]) == EMOJI) end += 2;
            else break;
        }
        long state = START;
        for (int at = start; at < end; at++) state = absorb(state, point(chars[at]));
        hash = mix(state);
        return end;
    }

    private boolean startsTag(int at) {
        boolean mention = chars[at] == ('@' | AS_SIGN) && !(at > 0 && inWord(chars[at - 1]));
        return (mention || chars[at] == ('#' | AS_SIGN)) && kind(chars[at + 1]) == LETTER;
    }

    private boolean isRetweet(int token) {
        int at = starts[token];
        return ends[token] == at + 2
                && chars[at] == ('r' | AS_LETTER)
                && chars[at + 1] == ('t' | AS_LETTER);
    }

    private boolean startsLink(int start, int end) {
        int slash = '/' | AS_SIGN, w = 'w' | AS_LETTER;
        if (chars[end] == (':' | AS_SIGN)) return chars[end + 1] == slash && chars[end + 2] == slash;
        return chars[end] == ('.' | AS_SIGN) && end - start == 3 && inWord(chars[end + 1])
                && chars[start] == w && chars[start + 1] == w && chars[start + 2] == w;
    }

    private static boolean isQuote(int c) {
        int sign = c ^ AS_SIGN;
        return sign == '\'' || sign == '`' || sign == 0x201A || sign == 0x201B;
    }

    private int linkEnd(int at, boolean quoted) {
        int end = at, depth = 0;
        while (true) {
            int c = chars[at++];
            if (inWord(c)) {
                end = at;
                continue;
            }
            if (kind(c) != SIGN || point(c) > 0x7F || quoted && isQuote(c)) return end;
            switch (point(c)) {
                case '<', '>', '"' -> {
                    return end;
                }
                case ')', ']', '}' -> {
                    if (depth-- == 0) return end;
                    end = at;
                }
                case '(', '[', '{' -> {
                    depth++;
                    end = at;
                }
                case '.', ',', ';', ':', '!', '?', '\'' -> {}
                default -> end = at;
            }
        }
    }
}
