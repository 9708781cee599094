//! Real replies, held to the OpenAPI document.

use crate::support::*;

#[test]
fn every_route_s_reply_fits_its_schema() {
    let kafka = shared();
    for topic in ["schema", "schema-other"] {
        kafka.create_topic(topic, 2);
        kafka.produce(topic, 0, 5);
    }
    let lagtail = watch(kafka, "schema", &["--findings.hold=0s"]);
    let join = |topic| kafka.join("schema", topic, &[topic], json!({}));
    let _members = [join("schema"), join("schema-other")];
    let leaver = join("schema");
    lagtail.shows("members", &["schema"], 3);
    drop(leaver);
    newest(&lagtail, "schema", "member_left");
    lagtail.shows("finding", &["mixed_subscriptions"], 1);
    until(
        || lagtail.api("groups/schema/lag"),
        |lag| lag["samples"][1].is_object(),
    );

    let document = lagtail.api("openapi.json");
    let mut compiler = boon::Compiler::new();
    compiler
        .add_resource("urn:lagtail", document.clone())
        .unwrap();
    let mut schemas = boon::Schemas::new();
    let manual = std::fs::read_to_string(repository().join("docs/api.md")).unwrap();
    let paths = document["paths"].as_object().unwrap();
    for path in paths.keys() {
        let pointer = path
            .replace('/', "~1")
            .replace('{', "%7B")
            .replace('}', "%7D");
        let place = format!(
            "urn:lagtail#/paths/{pointer}/get/responses/200/content/application~1json/schema"
        );
        let schema = compiler.compile(&place, &mut schemas).unwrap();
        let reply = lagtail.api(
            &path[1..]
                .replace("{group}", "schema")
                .replace("{topic}", "schema"),
        );
        if let Err(error) = schemas.validate(&reply, schema) {
            panic!("{path}: {error:#}");
        }
        assert!(
            schemas.validate(&json!({}), schema).is_err(),
            "{path} admits anything"
        );
        assert_has(&manual, &[&format!("`/api/v1{path}`")]);
    }
    assert_eq!(
        paths["/groups/{group}/lag"]["get"]["operationId"],
        "get_group_lag"
    );
    assert_eq!(document["servers"][0]["url"], "../v1");
    // A generated Python client takes only the first constant of such a union.
    assert!(!document.to_string().contains("oneOf"));
    assert_eq!(paths.len(), manual.matches("\n| `/api/v1/").count() - 1);
    assert_has(
        &paths["/events"]["get"]["parameters"],
        &["since", "until", "EventKind"],
    );
    assert_eq!(
        lagtail.api("rebalances?since=1h")["total"],
        lagtail.api("rebalances")["total"]
    );
    assert_eq!(
        lagtail.api("rebalances?since=2100-01-01T00:00:00Z")["total"],
        0
    );
}

/// What people mistype, and the edges of each type of number, duration and time.
const ODD_VALUES: &[&str] = &[
    "",
    "0",
    "1",
    "-1",
    "5000",
    "50000",
    "2147483648",
    "9223372036854775807",
    "18446744073709551615",
    "18446744073709551616",
    "1e999",
    "NaN",
    "true",
    "1h",
    "0s",
    "100y",
    "9223372036854775807ms",
    "18446744073709551615s+1000ms",
    "584542046090y+19782015s+1000ms",
    "0.00000000001s",
    "0000-01-01T00:00:00Z",
    "9999-12-30T00:00:00Z",
    "-009999-01-03T00:00:00Z",
    "queried",
    "%00",
    "%FF",
    "%F0%9F%98%80",
    "%27",
    "=",
    "rebalance",
    "stalled",
    "lag",
];

#[test]
fn no_parameter_of_any_route_or_page_causes_a_failure() {
    let kafka = shared();
    kafka.create_topic("queried", 1);
    kafka.produce("queried", 0, 5);
    let history = format!("--history.path={}", scratch().join("history.db").display());
    let lagtail = watch(kafka, "queried", &[&history]);
    let _member = kafka.join("queried", "member", &["queried"], json!({}));
    lagtail.shows("current_offset", &[], 5);

    let mut random = fastrand::Rng::with_seed(1);
    let document = lagtail.api("openapi.json");
    for (path, route) in document["paths"].as_object().unwrap() {
        let parameters = route["get"]["parameters"].as_array().unwrap().iter();
        let mut names = Vec::from_iter(parameters.map(|it| it["name"].as_str().unwrap()));
        names.extend(["name", "since"]);
        for _ in 0..150 {
            let mut query = String::new();
            for _ in 0..random.usize(1..=2) {
                let name = random.choice(&names).unwrap();
                query += &format!("{name}={}&", random.choice(ODD_VALUES).unwrap());
            }
            let name = random
                .choice(["queried", "queried", "queried", "%FF", "%00"])
                .unwrap();
            let path = path.replace("{group}", name).replace("{topic}", name);

            let (status, body) = lagtail.get(&format!("/api/v1{path}?{query}"));
            let reply: Value = serde_json::from_str(&body).unwrap();
            assert!([200, 400, 404].contains(&status), "{path}?{query}: {body}");
            assert_eq!(reply["error"].is_string(), status != 200, "{path}?{query}");

            let page = if path == "/groups" { "/" } else { &path };
            let (status, body) = lagtail.get(&format!("{page}?{query}"));
            assert!(status < 500, "{page}?{query}: {body}");
        }
    }
    let (status, body) = lagtail.get("/api/v1/events?since=18446744073709551615s+1000ms");
    assert_eq!(status, 400, "{body}");
    assert_eq!(lagtail.get("/api/v1/groups/-/lag?name=queried").0, 200);
}
