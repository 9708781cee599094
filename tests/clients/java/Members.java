import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.clients.consumer.AcknowledgeType;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.FencedInstanceIdException;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.streams.CloseOptions;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Repartitioned;

/** Clients that run until they are told to stop: consumers of every protocol, and a steady producer. */
final class Members extends Thread {
    private static final Map<String, Members> RUNNING = new ConcurrentHashMap<>();
    private static final Duration POLL = Duration.ofMillis(100);

    private final JsonNode request;
    private volatile boolean stopping;
    private volatile boolean hanging;
    private volatile List<String> topics;
    private final AtomicLong lateCommit = new AtomicLong(-1);
    private boolean hasMetPoison;

    private Members(JsonNode request) {
        this.request = request;
        this.topics = Driver.strings(request.get("topics"));
    }

    static Object run(String operation, JsonNode request) throws InterruptedException {
        Members member = RUNNING.computeIfAbsent(request.get("id").asText(), id -> new Members(request));
        switch (operation) {
            case "start" -> member.start();
            case "hang" -> member.hanging = true;
            case "commit" -> member.lateCommit.set(request.get("offset").asLong());
            case "await" -> member.join();
            case "subscribe" -> member.topics = Driver.strings(request.get("topics"));
            default -> {
                member.stopping = true;
                member.join();
            }
        }
        return null;
    }

    @Override
    public void run() {
        Map<String, Object> config = Driver.clientConfig(request);
        try {
            switch (request.get("kind").asText()) {
                case "consumer" -> consume(config);
                case "share" -> share(config);
                case "streams" -> stream(config);
                case "repartitioning" -> repartition(config);
                case "stateful" -> runAtItsDefaults(StreamsApplication.build(request, config));
                default -> trickle();
            }
        } catch (InterruptedException error) {
            throw new IllegalStateException(error);
        }
    }

    private void consume(Map<String, Object> config) throws InterruptedException {
        try (var consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer())) {
            List<String> subscribed = List.of();
            while (!stopping) {
                if (!subscribed.equals(topics)) {
                    subscribed = topics;
                    if (request.path("assigns").asBoolean()) {
                        consumer.assign(List.of(new TopicPartition(topics.get(0), 0)));
                        consumer.seekToBeginning(List.of());
                    } else {
                        consumer.subscribe(subscribed, pausing(consumer));
                    }
                }
                long late = lateCommit.getAndSet(-1);
                if (late >= 0) {
                    consumer.commitSync(Map.of(new TopicPartition(topics.get(0), 0), new OffsetAndMetadata(late)));
                }
                try {
                    var batch = beforePoison(consumer, consumer.poll(POLL));
                    int records = batch.count();
                    handle(records);
                    while (hanging && !stopping) {
                        Thread.sleep(POLL.toMillis());
                    }
                    if (records > 0 && request.path("commits").asBoolean(true)) {
                        commit(consumer, batch);
                    }
                    if (hasMetPoison && request.path("poison").path("isFatal").asBoolean()) {
                        return;
                    }
                } catch (FencedInstanceIdException fenced) {
                    return;
                } catch (KafkaException error) {
                    System.err.println("carrying on after " + error);
                }
            }
        }
    }

    /** Pauses the partition that the member is to be stuck on, if there is one. */
    private ConsumerRebalanceListener pausing(KafkaConsumer<String, String> consumer) {
        int paused = request.path("pausedPartition").asInt(-1);
        return new ConsumerRebalanceListener() {
            @Override
            public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
                consumer.pause(partitions.stream().filter(it -> it.partition() == paused).toList());
            }

            @Override
            public void onPartitionsRevoked(Collection<TopicPartition> partitions) { }
        };
    }

    /** The batch up to the record that the member cannot get past. That record's partition is then paused. */
    private ConsumerRecords<String, String> beforePoison(KafkaConsumer<String, String> consumer, ConsumerRecords<String, String> batch) {
        JsonNode poison = request.path("poison");
        if (!poison.isObject()) {
            return batch;
        }
        long offset = poison.get("offset").asLong();
        Map<TopicPartition, List<ConsumerRecord<String, String>>> kept = new HashMap<>();
        for (TopicPartition partition : batch.partitions()) {
            var records = batch.records(partition);
            if (partition.partition() == poison.get("partition").asInt() && records.stream().anyMatch(it -> it.offset() == offset)) {
                records = records.stream().filter(it -> it.offset() < offset).toList();
                consumer.seek(partition, offset);
                consumer.pause(List.of(partition));
                hasMetPoison = true;
            }
            kept.put(partition, records);
        }
        return new ConsumerRecords<>(kept, Map.of());
    }

    private void handle(int records) throws InterruptedException {
        long millis = records * request.path("millisPerRecord").asLong();
        if (records > 0) {
            millis += request.path("millisPerBatch").asLong();
        }
        long until = System.currentTimeMillis() + millis;
        while (!stopping && System.currentTimeMillis() < until) {
            Thread.sleep(10);
        }
    }

    private void commit(KafkaConsumer<String, String> consumer, ConsumerRecords<String, String> batch) {
        boolean isOneShort = request.path("commitsOneShort").asBoolean();
        if (!isOneShort && consumer.paused().isEmpty()) {
            consumer.commitSync();
            return;
        }
        Map<TopicPartition, OffsetAndMetadata> offsets = new HashMap<>();
        for (var record : batch) {
            long offset = isOneShort ? record.offset() : record.offset() + 1;
            offsets.put(new TopicPartition(record.topic(), record.partition()), new OffsetAndMetadata(offset));
        }
        consumer.commitSync(offsets);
    }

    /** Acknowledges each record with one of the "outcomes" at random, and ends once it has had so many "records". */
    private void share(Map<String, Object> config) throws InterruptedException {
        config.keySet().removeAll(List.of("auto.offset.reset", "enable.auto.commit"));
        try (var consumer = new KafkaShareConsumer<>(config, new StringDeserializer(), new StringDeserializer())) {
            consumer.subscribe(topics);
            Random random = new Random(request.path("seed").asLong());
            List<String> outcomes = Driver.strings(request.path("outcomes"));
            int left = request.path("records").asInt(Integer.MAX_VALUE);
            while (!stopping && left > 0) {
                var batch = consumer.poll(POLL);
                left -= batch.count();
                if (outcomes.isEmpty()) {
                    continue;
                }
                for (var record : batch) {
                    consumer.acknowledge(record, AcknowledgeType.valueOf(outcomes.get(random.nextInt(outcomes.size()))));
                }
                handle(batch.count());
                consumer.commitSync();
            }
        }
    }

    private void stream(Map<String, Object> config) throws InterruptedException {
        config.put("application.id", config.remove("group.id"));
        config.put("group.protocol", "streams");
        config.put("commit.interval.ms", 200);
        StreamsBuilder builder = new StreamsBuilder();
        builder.stream(topics, Consumed.with(Serdes.ByteArray(), Serdes.ByteArray())).foreach((key, value) -> { });
        runStreams(builder, config);
    }

    /** A Streams application at its defaults, which does its work after a repartition by a random key. */
    private void repartition(Map<String, Object> config) throws InterruptedException {
        config.put("application.id", config.remove("group.id"));
        StreamsBuilder builder = new StreamsBuilder();
        builder.stream(topics, Consumed.with(Serdes.String(), Serdes.String()))
            .selectKey((key, value) -> UUID.randomUUID().toString())
            .repartition(Repartitioned.with(Serdes.String(), Serdes.String()).withName("keyed"))
            .foreach((key, value) -> {
                try {
                    handle(1);
                } catch (InterruptedException error) {
                    throw new IllegalStateException(error);
                }
            });
        runStreams(builder, config);
    }

    private void runStreams(StreamsBuilder builder, Map<String, Object> config) throws InterruptedException {
        config.put("state.dir", System.getProperty("java.io.tmpdir") + "/" + request.get("id").asText());
        KafkaStreams streams = new KafkaStreams(builder.build(), new StreamsConfig(config));
        streams.start();
        while (!stopping) {
            Thread.sleep(POLL.toMillis());
        }
        streams.close(CloseOptions.groupMembershipOperation(CloseOptions.GroupMembershipOperation.LEAVE_GROUP));
    }

    private void runAtItsDefaults(KafkaStreams streams) throws InterruptedException {
        streams.start();
        while (!stopping) {
            Thread.sleep(POLL.toMillis());
        }
        streams.close(Duration.ofSeconds(10));
    }

    private void trickle() throws InterruptedException {
        var producer = Producing.producer(request);
        int partitions = producer.partitionsFor(topics.get(0)).size();
        while (!stopping) {
            for (int partition = 0; partition < partitions; partition++) {
                int records = partition == 0 ? request.path("skew").asInt(1) : 1;
                for (int sent = 0; sent < records; sent++) {
                    producer.send(new ProducerRecord<>(topics.get(0), partition, "key", "payload"));
                }
            }
            Thread.sleep(request.get("millisPerRecord").asLong());
        }
        producer.flush();
    }
}
