import java.lang.reflect.Method;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import org.apache.kafka.clients.consumer.ConsumerPartitionAssignor;
import org.apache.kafka.clients.consumer.internals.ConsumerProtocol;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.MessageUtil;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.coordinator.group.generated.CoordinatorRecordType;

/**
 * Prints "type version key value" for every record type and version of the "group" or the "share" coordinator, as Kafka's own classes write them.
 * Each text field holds its own name, and each number the sum of its name's letters, so a misread field shows.
 */
public final class Records {
    private Records() {}

    public static void main(String[] arguments) throws ReflectiveOperationException {
        if (arguments[0].equals("share")) {
            for (var type : org.apache.kafka.coordinator.share.generated.CoordinatorRecordType.values()) {
                print(type.id(), type.highestSupportedVersion(), type.newRecordKey(), type.newRecordValue());
            }
            return;
        }
        for (CoordinatorRecordType type : CoordinatorRecordType.values()) {
            for (short version = type.lowestSupportedVersion(); version <= type.highestSupportedVersion(); version++) {
                print(type.id(), version, type.newRecordKey(), type.newRecordValue());
            }
        }
    }

    private static void print(short type, short version, Object emptyKey, Object emptyValue) throws ReflectiveOperationException {
        byte[] key = MessageUtil.toCoordinatorTypePrefixedBytes((ApiMessage) fill(emptyKey, version));
        byte[] value = MessageUtil.toVersionPrefixedBytes(version, (ApiMessage) fill(emptyValue, version));
        System.out.println(type + " " + version + " " + HexFormat.of().formatHex(key) + " " + HexFormat.of().formatHex(value));
    }

    private static Object fill(Object message, short version) throws ReflectiveOperationException {
        for (Method setter : message.getClass().getDeclaredMethods()) {
            if (setter.getName().matches("set[A-Z].*") && !setter.getName().matches("setNext|setPrev")) {
                setter.invoke(message, value(setter.getName().substring(3), setter.getGenericParameterTypes()[0], version));
            }
        }
        return message;
    }

    private static Object value(String name, Type type, short version) throws ReflectiveOperationException {
        if (type instanceof ParameterizedType list) {
            return new ArrayList<>(List.of(value(name, list.getActualTypeArguments()[0], version)));
        }
        // A batch must not end before it begins.
        int number = name.equals("LastOffset") ? 2000 : name.chars().sum();
        short embedded = (short) Math.min(version, 3);
        return switch (((Class<?>) type).getSimpleName()) {
            case "String" -> name.equals("ProtocolType") ? "consumer" : name;
            case "int", "Integer" -> Integer.valueOf(number);
            case "long" -> Long.valueOf(number);
            case "short", "Short" -> Short.valueOf((short) number);
            case "byte" -> Byte.valueOf((byte) 1);
            case "boolean" -> Boolean.TRUE;
            case "Uuid" -> new Uuid(1, 2);
            case "byte[]" -> Utils.toArray(name.equals("Assignment")
                ? ConsumerProtocol.serializeAssignment(new ConsumerPartitionAssignor.Assignment(List.of(new TopicPartition("orders", 7))), embedded)
                : ConsumerProtocol.serializeSubscription(new ConsumerPartitionAssignor.Subscription(List.of("orders"), ByteBuffer.allocate(3)), embedded));
            default -> fill(((Class<?>) type).getConstructor().newInstance(), version);
        };
    }
}
