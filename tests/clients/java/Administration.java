import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewPartitionReassignment;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.admin.ScramCredentialInfo;
import org.apache.kafka.clients.admin.ScramMechanism;
import org.apache.kafka.clients.admin.UserScramCredentialUpsertion;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.quota.ClientQuotaAlteration;
import org.apache.kafka.common.quota.ClientQuotaEntity;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;

/** The admin client's operations. */
final class Administration {
    private static final Map<String, Admin> CLIENTS = new ConcurrentHashMap<>();

    private Administration() {}

    static Object run(String operation, JsonNode request) throws Exception {
        Admin admin = CLIENTS.computeIfAbsent(request.get("cluster").asText(), id -> Admin.create(Driver.clientConfig(request)));
        String topic = request.path("topic").asText();
        String group = request.path("group").asText();
        TopicPartition partition = new TopicPartition(topic, request.path("partition").asInt());
        long offset = request.path("offset").asLong();
        List<Integer> replicas = Driver.strings(request.path("replicas")).stream().map(Integer::valueOf).toList();
        KafkaFuture<?> outcome = switch (operation) {
            case "brokers" -> admin.describeCluster().nodes().thenApply(nodes -> nodes.size());
            case "createTopic" -> {
                int count = request.get("partitions").asInt();
                NewTopic wanted = replicas.isEmpty()
                    ? new NewTopic(topic, Optional.of(count), Optional.empty()) : new NewTopic(topic, Map.of(0, replicas));
                yield admin.createTopics(List.of(wanted.configs(Driver.pairs(request.path("settings"))))).all();
            }
            case "deleteTopic" -> admin.deleteTopics(List.of(topic)).all();
            case "addPartitions" -> admin.createPartitions(Map.of(topic, NewPartitions.increaseTo(request.get("partitions").asInt()))).all();
            case "configureTopic", "configureGroup" -> {
                List<AlterConfigOp> changes = new ArrayList<>();
                Driver.pairs(request.get("settings")).forEach((key, value) -> changes.add(new AlterConfigOp(new ConfigEntry(key, value), AlterConfigOp.OpType.SET)));
                var resource = group.isEmpty()
                    ? new ConfigResource(ConfigResource.Type.TOPIC, topic) : new ConfigResource(ConfigResource.Type.GROUP, group);
                yield admin.incrementalAlterConfigs(Map.of(resource, changes)).all();
            }
            case "placement" -> admin.describeTopics(List.of(topic)).allTopicNames().thenApply(all -> all.get(topic).partitions().stream()
                .map(it -> Map.of("leader", it.leader() == null ? -1 : it.leader().id(), "inSync", it.isr().size())).toList());
            case "reassign" -> admin.alterPartitionReassignments(Map.of(partition, Optional.of(new NewPartitionReassignment(replicas)))).all();
            case "elect" -> admin.electLeaders(org.apache.kafka.common.ElectionType.PREFERRED, Set.of(partition)).partitions().thenApply(all -> null);
            case "end" -> admin.listOffsets(Map.of(partition, OffsetSpec.latest())).partitionResult(partition).thenApply(it -> it.offset());
            case "deleteRecords" -> admin.deleteRecords(Map.of(partition, RecordsToDelete.beforeOffset(offset))).all();
            case "commit" -> admin.alterConsumerGroupOffsets(group, Map.of(partition, new OffsetAndMetadata(offset))).all();
            case "deleteOffset" -> admin.deleteConsumerGroupOffsets(group, Set.of(partition)).all();
            case "deleteGroup" -> admin.deleteConsumerGroups(List.of(group)).all();
            case "deleteShareGroup" -> admin.deleteShareGroups(List.of(group)).all();
            case "deleteShareOffsets" -> admin.deleteShareGroupOffsets(group, Set.of(topic)).all();
            case "describeGroup" -> admin.describeConsumerGroups(List.of(group)).describedGroups().get(group).thenApply(it -> {
                Map<String, Object> facts = new HashMap<>(Map.of("state", it.groupState().toString(), "members", it.members().size()));
                facts.put("coordinator", it.coordinator().id());
                facts.put("epoch", it.groupEpoch().orElse(null));
                return facts;
            });
            case "setPassword" -> {
                var info = new ScramCredentialInfo(ScramMechanism.fromMechanismName(request.get("mechanism").asText()), 4096);
                var user = new UserScramCredentialUpsertion(request.get("user").asText(), info, request.get("password").asText());
                yield admin.alterUserScramCredentials(List.of(user)).all();
            }
            case "throttle" -> {
                var client = new ClientQuotaEntity(Map.of(ClientQuotaEntity.CLIENT_ID, request.get("client").asText()));
                var limit = new ClientQuotaAlteration.Op("consumer_byte_rate", request.get("bytesPerSecond").asDouble());
                yield admin.alterClientQuotas(List.of(new ClientQuotaAlteration(client, List.of(limit)))).all();
            }
            case "grant" -> admin.createAcls(List.of(binding(request))).all();
            case "revoke" -> admin.deleteAcls(List.of(binding(request).toFilter())).all().thenApply(deleted -> deleted.size());
            default -> throw new IllegalArgumentException(operation);
        };
        return outcome.get();
    }

    private static AclBinding binding(JsonNode request) {
        var resource = new ResourcePattern(ResourceType.fromString(request.get("kind").asText()), request.get("name").asText(), PatternType.LITERAL);
        var operation = AclOperation.fromString(request.get("operation").asText());
        return new AclBinding(resource, new AccessControlEntry("User:" + request.get("user").asText(), "*", operation, AclPermissionType.ALLOW));
    }
}
