import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.api.common.state.CheckpointListener;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;

/** The field test's Flink jobs, each in a local cluster of its own. The argument is the broker. */
public final class FlinkJobs {
    private static final long NEVER = Long.MAX_VALUE;
    private static final Map<String, String> NO_RESTART = Map.of("restart-strategy.type", "none");

    private FlinkJobs() {}

    public static void main(String[] arguments) throws Exception {
        String broker = arguments[0];
        long inFiveMinutes = System.currentTimeMillis() + 300_000;
        start(broker, "flink-3m", Duration.ofMinutes(3), new Work(0, NEVER, false), Map.of());
        start(broker, "flink-10m", Duration.ofMinutes(10), new Work(0, NEVER, false), Map.of());
        start(broker, "flink-once", Duration.ofSeconds(30), new Work(0, NEVER, true), NO_RESTART);
        start(broker, "flink-looping", Duration.ofSeconds(30), new Work(0, inFiveMinutes, false), Map.of());
        start(broker, "flink-slow", Duration.ofSeconds(30), new Work(500, NEVER, false), Map.of());
        Thread.currentThread().join();
    }

    private static void start(String broker, String group, Duration checkpoints, Work work, Map<String, String> more) throws Exception {
        Map<String, String> settings = new HashMap<>(more);
        for (String key : new String[] {"rest.bind-address", "jobmanager.bind-host", "taskmanager.bind-host", "taskmanager.host"}) {
            settings.put(key, "127.0.0.1");
        }
        settings.put("rest.bind-port", "0");
        var environment = StreamExecutionEnvironment.createLocalEnvironment(1, Configuration.fromMap(settings));
        environment.enableCheckpointing(checkpoints.toMillis());
        KafkaSource<String> source = KafkaSource.<String>builder()
            .setBootstrapServers(broker).setGroupId(group).setTopics("orders")
            .setValueOnlyDeserializer(new SimpleStringSchema()).build();
        environment.fromSource(source, WatermarkStrategy.noWatermarks(), "orders").map(work).sinkTo(new DiscardingSink<>());
        environment.executeAsync(group);
    }

    private static final class Work implements MapFunction<String, String>, CheckpointListener {
        private static final long serialVersionUID = 1;
        /** Long enough for the checkpoint's commit to be sent. */
        private static final long LAST_MILLIS = 5000;

        private final long millisPerRecord;
        private final boolean failsAfterACheckpoint;
        private long failsAt;

        Work(long millisPerRecord, long failsAt, boolean failsAfterACheckpoint) {
            this.millisPerRecord = millisPerRecord;
            this.failsAt = failsAt;
            this.failsAfterACheckpoint = failsAfterACheckpoint;
        }

        @Override
        public String map(String record) throws InterruptedException {
            if (System.currentTimeMillis() >= failsAt) {
                throw new IllegalStateException("the job fails");
            }
            Thread.sleep(millisPerRecord);
            return record;
        }

        @Override
        public void notifyCheckpointComplete(long checkpoint) {
            if (failsAfterACheckpoint) {
                failsAt = System.currentTimeMillis() + LAST_MILLIS;
            }
        }
    }
}
