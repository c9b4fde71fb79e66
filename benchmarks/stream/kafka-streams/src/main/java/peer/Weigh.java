package peer;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.Record;

/** Decodes and scores a post, and keys the result by its author. */
final class Weigh extends ContextualProcessor<byte[], byte[], Bytes, Scored> {
    private final Decoder post = new Decoder();
    private final Scorer scorer;

    Weigh(Model model) {
        scorer = new Scorer(model);
    }

    @Override
    public void process(Record<byte[], byte[]> record) {
        try {
            if (!post.read(record.value())) return;
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
        scorer.score(post.text, post.size);
        if (scorer.known == 0) return;
        Scored scored = new Scored(scorer.sum, scorer.known, post.id.getBytes(UTF_8), post.time);
        Bytes author = Bytes.wrap(post.author.getBytes(UTF_8));
        context().forward(new Record<>(author, scored, record.timestamp()));
    }
}
