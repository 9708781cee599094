import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.connector.Task;
import org.apache.kafka.connect.sink.SinkConnector;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.sink.SinkTask;

/**
 * A sink that drops its records. Its task number `failing.task` fails from the time `fails.at` on, and with
 * `rotate.ms` it holds its commits back, as a sink does that writes files.
 */
public class TestSink extends SinkConnector {
    private Map<String, String> settings;

    @Override
    public String version() {
        return "0";
    }

    @Override
    public void start(Map<String, String> settings) {
        this.settings = settings;
    }

    @Override
    public Class<? extends Task> taskClass() {
        return Writer.class;
    }

    @Override
    public List<Map<String, String>> taskConfigs(int tasks) {
        return IntStream.range(0, tasks).mapToObj(number -> {
            Map<String, String> own = new HashMap<>(settings);
            own.put("task", String.valueOf(number));
            return own;
        }).toList();
    }

    @Override
    public void stop() { }

    @Override
    public ConfigDef config() {
        return new ConfigDef();
    }

    /** One task. */
    public static class Writer extends SinkTask {
        private Map<String, String> settings;
        private long openedAt = System.currentTimeMillis();

        @Override
        public String version() {
            return "0";
        }

        @Override
        public void start(Map<String, String> settings) {
            this.settings = settings;
        }

        @Override
        public void put(Collection<SinkRecord> records) {
            boolean isTheOne = settings.get("task").equals(settings.get("failing.task"));
            if (isTheOne && !records.isEmpty() && System.currentTimeMillis() >= number("fails.at")) {
                throw new IllegalStateException("the table is gone: jdbc:postgresql://db/orders?password=hunter2");
            }
        }

        @Override
        public Map<TopicPartition, OffsetAndMetadata> preCommit(Map<TopicPartition, OffsetAndMetadata> offsets) {
            if (System.currentTimeMillis() - openedAt < number("rotate.ms")) {
                return Map.of();
            }
            openedAt = System.currentTimeMillis();
            return offsets;
        }

        @Override
        public void stop() { }

        private long number(String key) {
            return Long.parseLong(settings.getOrDefault(key, "0"));
        }
    }
}
