import java.net.URI;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.Base64;
import java.util.HexFormat;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import javax.security.auth.callback.Callback;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallback;

/** Stands in for MSK inside a broker: accepts a token only if it is signed, by Signature Version 4, with a made-up key. */
public final class IamValidator extends TokenValidator {
    private static final String SECRET = "made-up/secret+key";
    private static final String HOST = "kafka.eu-west-1.amazonaws.com";

    @Override
    public void handle(Callback[] callbacks) {
        if (callbacks[0] instanceof OAuthBearerValidatorCallback callback) {
            try {
                if (isValid(URI.create(new String(Base64.getUrlDecoder().decode(callback.tokenValue()), StandardCharsets.UTF_8)))) {
                    callback.token(new Token(callback.tokenValue(), Set.of(), System.currentTimeMillis() + 900_000, "admin", null));
                } else {
                    callback.error("invalid_token", null, null);
                }
            } catch (GeneralSecurityException error) {
                throw new IllegalStateException(error);
            }
        }
    }

    private static boolean isValid(URI url) throws GeneralSecurityException {
        Map<String, String> query = new TreeMap<>();
        for (String pair : url.getRawQuery().split("&")) {
            query.put(pair.split("=")[0], pair.split("=")[1]);
        }
        String signature = query.remove("X-Amz-Signature");
        query.remove("User-Agent");
        String time = query.get("X-Amz-Date");
        String scope = time.substring(0, 8) + "/eu-west-1/kafka-cluster/aws4_request";
        String canonical = query.entrySet().stream().map(Object::toString).collect(Collectors.joining("&"));
        String request = String.join("\n", "GET", "/", canonical, "host:" + HOST, "", "host", sha256(""));
        byte[] key = ("AWS4" + SECRET).getBytes(StandardCharsets.UTF_8);
        for (String part : scope.split("/")) {
            key = hmac(key, part);
        }
        return url.getHost().equals(HOST)
            && query.get("Action").equals("kafka-cluster%3AConnect")
            && query.get("X-Amz-Security-Token").equals("made%2Fup%2Bsession%3D")
            && URLDecoder.decode(query.get("X-Amz-Credential"), StandardCharsets.UTF_8).equals("AKIAMADEUP/" + scope)
            && HexFormat.of().formatHex(hmac(key, String.join("\n", "AWS4-HMAC-SHA256", time, scope, sha256(request)))).equals(signature);
    }

    private static String sha256(String text) throws GeneralSecurityException {
        return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(text.getBytes(StandardCharsets.UTF_8)));
    }

    private static byte[] hmac(byte[] key, String text) throws GeneralSecurityException {
        Mac mac = Mac.getInstance("HmacSHA256");
        mac.init(new SecretKeySpec(key, "HmacSHA256"));
        return mac.doFinal(text.getBytes(StandardCharsets.UTF_8));
    }
}
