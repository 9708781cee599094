import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.Set;
import javax.security.auth.callback.Callback;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallback;

/** Stands in for Google's Managed Kafka and for Event Hubs. A made-up access token ends in the second at which it expires. */
public final class CloudTokenValidator extends TokenValidator {
    private static final ObjectMapper JSON = new ObjectMapper();

    @Override
    public void handle(Callback[] callbacks) throws IOException {
        if (callbacks[0] instanceof OAuthBearerValidatorCallback callback) {
            String token = callback.tokenValue();
            long expiry = token.startsWith("entra-") ? expiryOf(token) : expiryOfGoogles(token);
            if (expiry * 1000 > System.currentTimeMillis()) {
                callback.token(new Token(token, Set.of(), expiry * 1000, "admin", null));
            } else {
                callback.error("invalid_token", null, null);
            }
        }
    }

    /** Zero unless it has the form that Google's own handler gives it. */
    private static long expiryOfGoogles(String token) throws IOException {
        String[] parts = token.split("\\.");
        if (parts.length != 3 || token.contains("=")) {
            return 0;
        }
        JsonNode header = JSON.readTree(decode(parts[0]));
        JsonNode claims = JSON.readTree(decode(parts[1]));
        String access = decode(parts[2]);
        boolean isRight = header.path("alg").asText().equals("GOOG_OAUTH2_TOKEN")
            && header.path("typ").asText().equals("JWT")
            && claims.path("scope").asText().equals("kafka")
            && claims.path("sub").asText().equals("lagtail@project.iam.gserviceaccount.com")
            && claims.path("iat").isIntegralNumber()
            && claims.path("iat").asLong() <= claims.path("exp").asLong()
            && claims.path("exp").asLong() <= expiryOf(access)
            && access.startsWith("google-");
        return isRight ? expiryOf(access) : 0;
    }

    private static long expiryOf(String access) {
        return Long.parseLong(access.substring(access.lastIndexOf('-') + 1));
    }

    private static String decode(String part) {
        return new String(Base64.getUrlDecoder().decode(part), StandardCharsets.UTF_8);
    }
}
