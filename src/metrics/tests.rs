use prometheus::{GaugeVec, Opts, Registry, TextEncoder};
use proptest::prelude::*;

use super::*;
use crate::core::base::time::Span;

fn reference_table() -> String {
    let row = |family: &Family| {
        let labels: Vec<_> = family
            .all_labels()
            .iter()
            .map(|label| format!("`{label}`"))
            .collect();
        format!(
            "| `{}` | {} | {} |\n",
            family.name,
            labels.join(", "),
            family.help
        )
    };
    catalogue().map(row).collect()
}

#[test]
fn the_reference_lists_exactly_the_catalogue() {
    let page = std::fs::read_to_string(harness::repository().join("docs/metrics.md")).unwrap();
    let is_row = |line: &&str| {
        ["| `kafka_", "| `lagtail_", "| `process_"]
            .iter()
            .any(|start| line.starts_with(start))
    };
    let listed: String = page
        .lines()
        .filter(is_row)
        .map(|line| format!("{line}\n"))
        .collect();
    assert!(
        listed == reference_table(),
        "docs/metrics.md should list:\n{}",
        reference_table()
    );
}

#[test]
fn the_page_on_migrating_lists_the_other_exporters_names() {
    let page = std::fs::read_to_string(harness::repository().join("docs/migrating.md")).unwrap();
    for family in compat_families() {
        assert!(
            page.contains(&format!("`{}`", family.name)),
            "{}",
            family.name
        );
    }
}

#[test]
fn switches_and_levels_choose_families() {
    let served = |enable: &[&str], disable: &[&str], level| {
        let families = Selection::new(enable, disable, level, None, "cluster".into()).families;
        ["lag", "lag_sum", "group_lag", "partition_owner_info"].map(|name| {
            families
                .iter()
                .any(|family| family.name.strip_prefix("kafka_consumergroup_") == Some(name))
        })
    };
    assert_eq!(
        served(&[], &[], LagLevel::Partition),
        [true, true, true, false]
    );
    assert_eq!(
        served(&[], &[], LagLevel::Topic),
        [false, true, true, false]
    );
    assert_eq!(
        served(&[], &[], LagLevel::Group),
        [false, false, true, false]
    );
    let all = families_matching("kafka_*").unwrap();
    let kept = [
        "kafka_consumergroup_lag",
        "kafka_consumergroup_partition_owner_info",
    ];
    assert_eq!(
        served(&kept, &all, LagLevel::Partition),
        [true, false, false, true]
    );
}

/// The prometheus crate's text for one series, with its labels in the family's order.
fn by_the_prometheus_crate(family: &Family, group: &str, partition: i32, age: Span) -> String {
    let options = Opts::new(family.name, family.help);
    let gauges = GaugeVec::new(options, &["consumergroup", "partition", "topic"]).unwrap();
    gauges
        .with_label_values(&[group, &partition.to_string(), "orders"])
        .set(age.as_secs_f64());
    let registry = Registry::new();
    registry.register(Box::new(gauges)).unwrap();

    let text = TextEncoder.encode_to_string(&registry.gather()).unwrap();
    let sorted = format!("partition=\"{partition}\",topic=\"orders\"}}");
    text.replace(
        &sorted,
        &format!("topic=\"orders\",partition=\"{partition}\"}}"),
    )
}

fn by_the_writer(family: &Family, group: &str, partition: i32, age: Span) -> String {
    let mut writer = Writer::default();
    writer.begin(family);
    writer.begin_cluster(family, &BTreeMap::new());
    writer.under(group, |writer| {
        writer.under("orders", |writer| {
            writer.numbered([(partition, Some(Value::Seconds(age)))])
        })
    });
    String::from_utf8(writer.take()).unwrap()
}

proptest! {
    #![proptest_config(crate::core::base::seeded(200))]

    #[test]
    fn the_writer_agrees_with_the_prometheus_crate(
        group in "[\"\\\\\n{},= a消\\PC]{0,12}",
        partition in 0..10_000i32,
        age in (0..1i64 << 42).prop_map(Span::from_millis),
    ) {
        let name = "kafka_consumergroup_lag_seconds";
        let family = catalogue().find(|family| family.name == name).unwrap();
        prop_assert_eq!(
            by_the_writer(family, &group, partition, age),
            by_the_prometheus_crate(family, &group, partition, age)
        );
    }
}
