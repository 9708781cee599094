import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.processor.StateRestoreListener;
import org.apache.kafka.streams.processor.api.ContextualFixedKeyProcessor;
import org.apache.kafka.streams.processor.api.FixedKeyRecord;
import org.apache.kafka.streams.state.Stores;

/** A Kafka Streams application that counts its records. It can throw on one, and be slow to restore. */
final class StreamsApplication {
    private StreamsApplication() {}

    static KafkaStreams build(JsonNode request, Map<String, Object> config) {
        config.put("application.id", config.remove("group.id"));
        config.keySet().removeAll(List.of("client.id", "enable.auto.commit"));
        config.put("state.dir", System.getProperty("java.io.tmpdir") + "/" + request.get("id").asText());

        StreamsBuilder builder = new StreamsBuilder();
        builder.stream(Driver.strings(request.get("topics")), Consumed.with(Serdes.String(), Serdes.String()))
            .processValues(() -> new Thrower(request.path("poison")))
            .groupByKey()
            .count(Materialized.<String, Long>as(Stores.inMemoryKeyValueStore("counts"))
                .withKeySerde(Serdes.String()).withValueSerde(Serdes.Long()).withCachingDisabled());
        KafkaStreams streams = new KafkaStreams(builder.build(), new StreamsConfig(config));
        streams.setGlobalStateRestoreListener(new SlowRestore(System.currentTimeMillis() + request.path("restoreMillis").asLong()));
        return streams;
    }

    private static final class Thrower extends ContextualFixedKeyProcessor<String, String, String> {
        private final JsonNode poison;

        Thrower(JsonNode poison) {
            this.poison = poison;
        }

        @Override
        public void process(FixedKeyRecord<String, String> record) {
            var place = context().recordMetadata().orElseThrow();
            if (place.partition() == poison.path("partition").asInt(-1) && place.offset() == poison.path("offset").asLong()) {
                throw new IllegalArgumentException("a bad record");
            }
            context().forward(record);
        }
    }

    private record SlowRestore(long until) implements StateRestoreListener {
        @Override
        public void onRestoreStart(TopicPartition partition, String store, long first, long last) { }

        @Override
        public void onBatchRestored(TopicPartition partition, String store, long offset, long count) {
            try {
                Thread.sleep(Math.max(0, until - System.currentTimeMillis()));
            } catch (InterruptedException error) {
                Thread.currentThread().interrupt();
            }
        }

        @Override
        public void onRestoreEnd(TopicPartition partition, String store, long count) { }
    }
}
