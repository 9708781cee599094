import java.util.Map;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.kafka.annotation.EnableKafka;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.config.ConcurrentKafkaListenerContainerFactory;
import org.springframework.kafka.core.DefaultKafkaConsumerFactory;

/** Two listeners on different topics that share the default group id. */
@EnableKafka
public class SpringApplication {
    public static void main(String[] arguments) {
        new AnnotationConfigApplicationContext(SpringApplication.class).registerShutdownHook();
    }

    @Bean
    ConcurrentKafkaListenerContainerFactory<String, String> kafkaListenerContainerFactory() {
        Map<String, Object> config = Map.of(
            "bootstrap.servers", System.getProperty("bootstrap"), "group.id", System.getProperty("group"), "heartbeat.interval.ms", 300);
        var factory = new ConcurrentKafkaListenerContainerFactory<String, String>();
        factory.setConsumerFactory(new DefaultKafkaConsumerFactory<>(config, new StringDeserializer(), new StringDeserializer()));
        return factory;
    }

    @KafkaListener(topics = "${group}-orders", clientIdPrefix = "orders")
    public void onOrder(String order) {
        System.out.println(order);
    }

    @KafkaListener(topics = "${group}-refunds", clientIdPrefix = "refunds")
    public void onRefund(String refund) {
        System.out.println(refund);
    }
}
