import java.util.*;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.*;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.apache.kafka.streams.kstream.*;

public class WordCount {
  public static void main(String[] args) {
    var config = new Properties();
    config.put("bootstrap.servers", args[0]);
    config.put("state.dir", args[1]);
    config.put("application.id", "wordcount");
    config.put("processing.guarantee", "exactly_once_v2");
    // Without a cache every count is sent, so a repeat or a gap shows.
    config.put("statestore.cache.max.bytes", "0");
    // A replaced thread does not leave the group, which waits this long for it.
    config.put("session.timeout.ms", "10000");

    var text = Serdes.String();
    var builder = new StreamsBuilder();
    builder.stream("lines", Consumed.with(text, text))
        .flatMapValues(line -> List.of(line.split(" ")))
        .groupBy((key, word) -> word, Grouped.with(text, text))
        .count()
        .toStream()
        .mapValues(count -> count.toString())
        .to("counts", Produced.with(text, text));

    var streams = new KafkaStreams(builder.build(), config);
    streams.setUncaughtExceptionHandler(e -> StreamThreadExceptionResponse.REPLACE_THREAD);
    streams.start();
  }
}
