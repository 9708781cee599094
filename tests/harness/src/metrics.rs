//! A parsed scrape.

use std::collections::BTreeMap;

pub type Labels = BTreeMap<String, String>;

#[derive(Debug)]
pub struct Metrics(pub BTreeMap<(String, Labels), f64>);

impl Metrics {
    /// Fails on a series that appears twice, and on a value that stands for "unknown".
    pub fn parse(text: &str) -> Self {
        let mut all = BTreeMap::new();
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            let (series, value) = line.rsplit_once(' ').unwrap();
            let value: f64 = value.parse().unwrap();
            assert!(value >= 0.0, "{line}");
            let (name, labels) = series.split_once('{').unwrap_or((series, ""));
            assert!(
                all.insert((name.to_owned(), parse_labels(labels)), value)
                    .is_none(),
                "repeated: {line}"
            );
        }
        Self(all)
    }

    /// `name` may leave out `kafka_consumergroup_`. `values` are label values that the series must
    /// have, in any label.
    pub fn all(&self, name: &str, values: &[&str]) -> Vec<(&Labels, f64)> {
        let names = [name.to_owned(), format!("kafka_consumergroup_{name}")];
        let named = self
            .0
            .iter()
            .filter(|((other, _), _)| names.contains(other));
        let has_values = |labels: &Labels| {
            values
                .iter()
                .all(|value| labels.values().any(|other| other == value))
        };
        named
            .filter(|((_, labels), _)| has_values(labels))
            .map(|((_, labels), &value)| (labels, value))
            .collect()
    }

    #[track_caller]
    pub fn get(&self, name: &str, values: &[&str]) -> Option<f64> {
        let all = self.all(name, values);
        assert!(all.len() <= 1, "several series match: {all:?}");
        all.first().map(|&(_, value)| value)
    }

    pub fn sum(&self, name: &str) -> f64 {
        self.all(name, &[]).iter().map(|(_, value)| value).sum()
    }

    /// The names of the families in which some label has this value.
    pub fn mentioning(&self, value: &str) -> Vec<String> {
        self.0
            .keys()
            .filter(|(_, labels)| labels.values().any(|other| other == value))
            .map(|(name, _)| name.clone())
            .collect()
    }

    /// In the shape of `Kafka::lag_by_kafkas_tool`, with -1 for a commit that has no lag.
    pub fn lag_table(&self) -> BTreeMap<(String, String, i32), (i64, i64)> {
        let row = |(labels, commit): (&Labels, f64)| {
            let lag = self
                .0
                .get(&("kafka_consumergroup_lag".into(), labels.clone()))
                .map_or(-1, |&lag| lag as i64);
            (
                (
                    labels["consumergroup"].clone(),
                    labels["topic"].clone(),
                    labels["partition"].parse().unwrap(),
                ),
                (commit as i64, lag),
            )
        };
        self.all("current_offset", &[])
            .into_iter()
            .map(row)
            .collect()
    }
}

fn parse_labels(mut rest: &str) -> Labels {
    let mut labels = Labels::new();
    while let Some((name, quoted)) = rest.split_once("=\"") {
        let mut value = String::new();
        let mut characters = quoted.chars();
        loop {
            match characters.next().unwrap() {
                '"' => break,
                '\\' => value.push(
                    characters
                        .next()
                        .map(|it| if it == 'n' { '\n' } else { it })
                        .unwrap(),
                ),
                other => value.push(other),
            }
        }
        labels.insert(name.trim_start_matches(',').into(), value);
        rest = characters.as_str();
    }
    labels
}
