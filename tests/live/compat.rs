//! Other exporters' names.

use crate::support::*;

#[test]
fn each_mode_serves_its_names_and_the_rules_still_see_the_group() {
    let kafka = shared();
    kafka.create_topic("compat", 2);
    for (partition, commit) in [(0, 4), (1, 9)] {
        kafka.produce_at("compat", partition, &[now() - 3_600_000; 10]);
        kafka.commit("compat", "compat", partition, commit);
    }
    let is_an_hour =
        |seconds: Option<f64>| seconds.is_some_and(|seconds| (3550.0..3900.0).contains(&seconds));

    let alloy = watch(kafka, "compat", &["--metrics.compat=alloy"]);
    alloy.shows("uncommitted_offsets", &["0"], 6);
    alloy.shows("uncommitted_offsets_sum", &[], 7);
    alloy.shows_that("kafka_consumer_lag_millis", &["0"], |millis| {
        is_an_hour(millis.map(|millis| millis / 1000.0))
    });

    let lagtail = watch(kafka, "compat", &["--metrics.compat=kafka-lag-exporter"]);
    let metrics = lagtail.shows_that("group_max_lag_seconds", &["compat", "default"], is_an_hour);
    let expected = [
        ("kafka_partition_latest_offset", 20.0),
        ("group_offset", 13.0),
        ("group_lag", 7.0),
        ("group_sum_lag", 7.0),
        ("group_topic_sum_lag", 7.0),
        ("group_max_lag", 6.0),
        ("total_lag", 7.0),
    ];
    assert_eq!(
        expected.map(|(name, _)| (name, metrics.sum(name))),
        expected
    );
    assert_has(
        lagtail.get("/metrics").1,
        &[concat!(
            r#"kafka_consumergroup_group_lag{cluster_name="default",group="compat",topic="compat","#,
            r#"partition="0",member_host="unknown",consumer_id="unknown",client_id="unknown"} 6"#
        )],
    );
    let _member = kafka.join("compat", "reader", &["compat"], json!({"commits": false}));
    lagtail.shows("group_lag", &["0", "reader", "/127.0.0.1"], 6);

    let prometheus = Prometheus::scraping(&[&lagtail.address]);
    let values = |query: &str| prometheus.values(query);
    until(
        || values(&panel_query("group", "Behind", "", "compat")),
        |values| values.len() == 1 && is_an_hour(values.first().copied()),
    );
    until(
        || values(&panel_query("group", "Lag", "", "compat")),
        |values| *values == [7.0],
    );
}
