import java.util.Map;
import java.util.Set;
import javax.security.auth.callback.Callback;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerExtensionsValidatorCallback;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallback;

/** Stands in for Confluent Cloud inside a broker: accepts any token, but only with the right SASL extensions. */
public final class ExtensionsValidator extends TokenValidator {
    private static final Map<String, String> EXPECTED = Map.of("logicalCluster", "lkc-1", "identityPoolId", "pool-2");

    @Override
    public void handle(Callback[] callbacks) {
        if (callbacks[0] instanceof OAuthBearerValidatorCallback callback) {
            callback.token(new Token(callback.tokenValue(), Set.of(), System.currentTimeMillis() + 900_000, "admin", null));
        } else if (callbacks[0] instanceof OAuthBearerExtensionsValidatorCallback callback) {
            EXPECTED.forEach((key, value) -> {
                if (value.equals(callback.inputExtensions().map().get(key))) {
                    callback.valid(key);
                } else {
                    callback.error(key, "missing or wrong");
                }
            });
        }
    }
}
