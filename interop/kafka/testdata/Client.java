import java.nio.file.*;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.serialization.*;

public class Client {
  static volatile boolean stopped;

  public static void main(String[] args) throws Exception {
    if (args[0].equals("consume")) consume(args[1], args[2]);
    for (int i = 3; i < args.length; i++) produce(args[1], args[2], Path.of(args[i]));
  }

  static void produce(String addr, String topic, Path file) throws Exception {
    Map<String, Object> config = Map.of("bootstrap.servers", addr, "compression.type", file.getFileName().toString());
    try (var producer = new KafkaProducer<>(config, new StringSerializer(), new StringSerializer())) {
      var sent = new ArrayList<Future<RecordMetadata>>();
      for (String line : Files.readAllLines(file)) {
        String[] f = line.split(" ");
        var record = new ProducerRecord<>(topic, null, Long.valueOf(f[2]), f[0], f[1].equals("NULL") ? null : f[1]);
        for (String h : f[3].split(",")) record.headers().add(h.split("=")[0], h.split("=")[1].getBytes());
        sent.add(producer.send(record));
      }
      for (var result : sent) result.get();
    }
  }

  static void consume(String addr, String topic) {
    var closed = new CompletableFuture<Void>();
    Runtime.getRuntime().addShutdownHook(new Thread(() -> {
      stopped = true;
      closed.join();
    }));
    Map<String, Object> config = Map.of("bootstrap.servers", addr, "group.id", topic, "auto.offset.reset", "earliest");
    try (var consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer())) {
      consumer.subscribe(List.of(topic));
      while (!stopped) {
        var records = consumer.poll(Duration.ofMillis(200));
        if (!records.isEmpty()) consumer.commitSync();
        for (var r : records) {
          var headers = new StringJoiner(",");
          r.headers().forEach(h -> headers.add(h.key() + "=" + new String(h.value())));
          System.out.println(r.key() + " " + Objects.toString(r.value(), "NULL") + " " + r.timestamp() + " " + headers);
        }
      }
    } finally {
      closed.complete(null);
    }
  }
}
