package peer;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.IOException;

/** Reads a plain post or a v1.1 tweet into its own fields. The text never becomes a String. */
final class Decoder {
    private static final JsonFactory JSON = new JsonFactory();
    private static final String MONTHS = "JanFebMarAprMayJunJulAugSepOctNovDec";

    String author, id, time;
    char[] text = new char[1024];
    int size;

    private int textRank;

    /** Whether the record holds an author's own words. */
    boolean read(byte[] record) throws IOException {
        author = null;
        id = time = "";
        textRank = 0;
        boolean isTweet = false;
        try (JsonParser parser = JSON.createParser(record)) {
            parser.nextToken();
            for (String field; (field = parser.nextFieldName()) != null; parser.skipChildren()) {
                JsonToken value = parser.nextToken();
                if (value == JsonToken.VALUE_NULL) continue;
                switch (field) {
                    case "author" -> author = parser.getText();
                    case "id", "id_str" -> id = parser.getText();
                    case "time" -> time = parser.getText();
                    case "created_at" -> time = iso(parser.getText());
                    case "text" -> takeText(parser, 1);
                    case "full_text" -> takeText(parser, 2);
                    case "extended_tweet" -> {
                        while (seek(parser, "full_text")) takeText(parser, 3);
                    }
                    case "user" -> {
                        isTweet = true;
                        while (seek(parser, "id_str")) author = parser.getText();
                    }
                    case "retweeted_status" -> {
                        return false;
                    }
                    default -> {}
                }
            }
        }
        if (author == null || textRank == 0) throw new IOException("a post lacks author or text");
        if (isTweet) unescape();
        return true;
    }

    /** Moves to the value of a field, or else to the end of the object. */
    private static boolean seek(JsonParser parser, String wanted) throws IOException {
        for (String field; (field = parser.nextFieldName()) != null; parser.skipChildren()) {
            parser.nextToken();
            if (field.equals(wanted)) return true;
        }
        return false;
    }

    private void takeText(JsonParser parser, int rank) throws IOException {
        if (rank < textRank) return;
        textRank = rank;
        size = parser.getTextLength();
        if (size > text.length) text = new char[2 * size];
        System.arraycopy(parser.getTextCharacters(), parser.getTextOffset(), text, 0, size);
    }

    private void unescape() {
        int kept = 0;
        for (int at = 0; at < size; at++) {
            char c = text[at];
            if (c == '&') {
                if (follows(at, "amp;")) {
                    at += 4;
                } else if (follows(at, "lt;") || follows(at, "gt;")) {
                    c = text[at + 1] == 'l' ? '<' : '>';
                    at += 3;
                }
            }
            text[kept++] = c;
        }
        size = kept;
    }

    private boolean follows(int at, String name) {
        for (int n = 0; n < name.length(); n++) {
            if (++at == size || text[at] != name.charAt(n)) return false;
        }
        return true;
    }

    private static String iso(String time) {
        if (!time.startsWith(" +0000 ", 19)) return time;
        int month = MONTHS.indexOf(time.substring(4, 7)) / 3 + 1;
        return new StringBuilder(20).append(time, 26, time.length())
                .append(month < 10 ? "-0" : "-").append(month).append('-').append(time, 8, 10)
                .append('T').append(time, 11, 19).append('Z').toString();
    }
}
