import java.time.Instant;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.kafka.annotation.BackOff;
import org.springframework.kafka.annotation.EnableKafka;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.annotation.RetryableTopic;
import org.springframework.kafka.config.ConcurrentKafkaListenerContainerFactory;
import org.springframework.kafka.config.KafkaListenerEndpointRegistry;
import org.springframework.kafka.core.DefaultKafkaConsumerFactory;
import org.springframework.kafka.core.DefaultKafkaProducerFactory;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.kafka.listener.DeadLetterPublishingRecoverer;
import org.springframework.kafka.listener.DefaultErrorHandler;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;
import org.springframework.util.backoff.FixedBackOff;

/** The field test's Spring listeners. One without an id has the default group, spring-one-group. */
@EnableKafka
public class SpringListeners {
    private static final String BOOTSTRAP = System.getProperty("bootstrap");
    private static final String ANONYMOUS = "anonymous.3f2b8c1e-5a47-4d09-9b6e-0c1d2e3f4a5b";

    public static void main(String[] arguments) {
        var context = new AnnotationConfigApplicationContext(SpringListeners.class);
        var containers = context.getBean(KafkaListenerEndpointRegistry.class);
        var scheduler = context.getBean(TaskScheduler.class);
        scheduler.schedule(() -> containers.getListenerContainer(ANONYMOUS).stop(), minute(2));
        scheduler.schedule(() -> containers.getListenerContainer("spring-left-paused").pause(), minute(4));
        scheduler.schedule(() -> containers.getListenerContainer("spring-paused").pause(), minute(4));
        scheduler.schedule(() -> containers.getListenerContainer("spring-paused").resume(), minute(8));
    }

    private static Instant minute(int count) {
        return Instant.now().plusSeconds(60L * count);
    }

    private static void failOneIn(int count, ConsumerRecord<String, String> record) {
        if (record.offset() % count == 0) {
            throw new IllegalArgumentException("a bad record");
        }
    }

    @Bean
    TaskScheduler taskScheduler() {
        return new ThreadPoolTaskScheduler();
    }

    @Bean
    KafkaTemplate<String, String> kafkaTemplate() {
        Map<String, Object> config = Map.of("bootstrap.servers", BOOTSTRAP);
        return new KafkaTemplate<>(new DefaultKafkaProducerFactory<>(config, new StringSerializer(), new StringSerializer()));
    }

    @Bean
    ConcurrentKafkaListenerContainerFactory<String, String> kafkaListenerContainerFactory(KafkaTemplate<String, String> template) {
        Map<String, Object> config = Map.of("bootstrap.servers", BOOTSTRAP, "group.id", "spring-one-group");
        var factory = new ConcurrentKafkaListenerContainerFactory<String, String>();
        factory.setConsumerFactory(new DefaultKafkaConsumerFactory<>(config, StringDeserializer::new, StringDeserializer::new));
        // With its default of ten tries, a listener that fails on every record is also slow.
        factory.setCommonErrorHandler(new DefaultErrorHandler(new DeadLetterPublishingRecoverer(template), new FixedBackOff(0, 0)));
        return factory;
    }

    @RetryableTopic(attempts = "2", backOff = @BackOff(delay = 300_000))
    @KafkaListener(id = "spring-retries", topics = "mails")
    public void retriesInOwnGroups(ConsumerRecord<String, String> record) {
        failOneIn(7, record);
    }

    @RetryableTopic(attempts = "2", backOff = @BackOff(delay = 300_000))
    @KafkaListener(topics = "texts")
    public void retriesInOneGroup(ConsumerRecord<String, String> record) {
        failOneIn(7, record);
    }

    @RetryableTopic(attempts = "2", backOff = @BackOff(delay = 36_000_000))
    @KafkaListener(id = "spring-never-resumes", topics = "faxes")
    public void retriesTooLate(ConsumerRecord<String, String> record) {
        failOneIn(7, record);
    }

    @KafkaListener(id = "spring-all-dead", topics = "refunds")
    public void givesUpOnAll(ConsumerRecord<String, String> record) {
        failOneIn(1, record);
    }

    @KafkaListener(id = "spring-few-dead", topics = "invoices")
    public void givesUpOnAFew(ConsumerRecord<String, String> record) {
        failOneIn(30, record);
    }

    @KafkaListener(id = "spring-paused", topics = "orders")
    @KafkaListener(id = "spring-left-paused", topics = "orders")
    @KafkaListener(id = ANONYMOUS, topics = "orders")
    public void takesAll(String record) { }
}
