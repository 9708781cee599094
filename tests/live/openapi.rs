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
