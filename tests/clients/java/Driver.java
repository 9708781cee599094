import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Runs Kafka's Java clients for the harness, in one JVM. Each connection carries one JSON request and its reply. */
public final class Driver {
    private static final ObjectMapper JSON = new ObjectMapper();

    private Driver() {}

    public static void main(String[] arguments) throws IOException {
        try (ServerSocket server = new ServerSocket(0, 50, InetAddress.getLoopbackAddress())) {
            System.out.println("driver port=" + server.getLocalPort());
            while (true) {
                Socket socket = server.accept();
                new Thread(() -> answer(socket)).start();
            }
        }
    }

    private static void answer(Socket socket) {
        try (socket) {
            var input = new BufferedReader(new InputStreamReader(socket.getInputStream(), StandardCharsets.UTF_8));
            Map<String, Object> reply = new HashMap<>();
            try {
                JsonNode request = JSON.readTree(input.readLine());
                String[] operation = request.get("op").asText().split("\\.");
                reply.put("ok", switch (operation[0]) {
                    case "admin" -> Administration.run(operation[1], request);
                    case "producer" -> Producing.run(operation[1], request);
                    default -> Members.run(operation[1], request);
                });
            } catch (Exception error) {
                reply.put("error", error + " caused by " + error.getCause());
            }
            socket.getOutputStream().write(JSON.writeValueAsBytes(reply));
        } catch (IOException error) {
            error.printStackTrace();
        }
    }

    static List<String> strings(JsonNode list) {
        List<String> strings = new ArrayList<>();
        list.forEach(item -> strings.add(item.asText()));
        return strings;
    }

    static Map<String, String> pairs(JsonNode object) {
        Map<String, String> pairs = new HashMap<>();
        object.fieldNames().forEachRemaining(name -> pairs.put(name, object.get(name).asText()));
        return pairs;
    }

    static Map<String, Object> clientConfig(JsonNode request) {
        Map<String, Object> config = new HashMap<>(Map.of("bootstrap.servers", request.get("bootstrap").asText()));
        config.put("enable.metrics.push", "false");
        if (!request.path("defaultTimings").asBoolean()) {
            config.put("metadata.max.age.ms", "1000");
            // A frozen broker must not hold a client up for long.
            config.put("request.timeout.ms", "8000");
        }
        config.putAll(pairs(request.path("config")));
        return config;
    }
}
