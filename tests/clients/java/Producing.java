import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringSerializer;

/** Plain and transactional producers. */
final class Producing {
    private static final Map<String, KafkaProducer<String, String>> CLIENTS = new ConcurrentHashMap<>();

    private Producing() {}

    static KafkaProducer<String, String> producer(JsonNode request) {
        String transaction = request.path("transaction").asText();
        return CLIENTS.computeIfAbsent(request.get("cluster").asText() + transaction + request.path("config"), key -> {
            Map<String, Object> config = Driver.clientConfig(request);
            config.put("max.in.flight.requests.per.connection", 1);
            if (!transaction.isEmpty()) {
                config.put("transactional.id", transaction);
                config.put("transaction.timeout.ms", 86_400_000);
            }
            return new KafkaProducer<>(config, new StringSerializer(), new StringSerializer());
        });
    }

    @SuppressWarnings("removal")
    static Object run(String operation, JsonNode request) throws Exception {
        KafkaProducer<String, String> producer = producer(request);
        TopicPartition to = new TopicPartition(request.path("topic").asText(), request.path("partition").asInt());
        switch (operation) {
            case "send" -> {
                List<Future<?>> sent = new ArrayList<>();
                for (JsonNode time : request.get("timestamps")) {
                    Long timestamp = time.isNull() ? null : time.asLong();
                    String key = request.path("key").asText("key");
                    sent.add(producer.send(new ProducerRecord<>(to.topic(), to.partition(), timestamp, key, "payload")));
                }
                for (Future<?> each : sent) {
                    each.get();
                }
            }
            case "begin" -> {
                producer.initTransactions();
                producer.beginTransaction();
            }
            case "sendOffset" -> producer.sendOffsetsToTransaction(
                Map.of(to, new OffsetAndMetadata(request.get("offset").asLong())), new ConsumerGroupMetadata(request.get("group").asText()));
            case "commit" -> producer.commitTransaction();
            case "abort" -> producer.abortTransaction();
            default -> throw new IllegalArgumentException(operation);
        }
        return null;
    }
}
