//! A group's partitions of one topic.

use std::cmp::Reverse;

use maud::{Markup, html};

use super::parameters::Parameters;
use super::parts::{Column, Row, folded_table, text, topic_link};
use super::unknown::Why;
use crate::core::base::labelled;
use crate::core::base::time::Span;
use crate::report::{Partition, Topic, or_dash};

labelled! {
    /// The order of the rows.
    Order {
        Worst = "worst",
        Number = "partition",
        Lag = "lag",
        Read = "read",
        Written = "written",
    }
}

impl Order {
    /// The rows come sorted by number, and ties stay so.
    fn apply(self, rows: &mut [&Partition]) {
        let largest_first = |rate: Option<f64>| Reverse(rate.map(|rate| (rate * 1000.0) as i64));
        match self {
            Self::Number => {}
            Self::Lag => rows.sort_by_key(|row| Reverse(row.lag)),
            Self::Read => rows.sort_by_key(|row| largest_first(row.throughput.read_per_second)),
            Self::Written => {
                rows.sort_by_key(|row| largest_first(row.throughput.written_per_second))
            }
            Self::Worst => rows.sort_by_key(|row| {
                let is_unread = row.offset.is_none() && row.end_offset > row.start_offset;
                let age = row.lag_seconds.map(Span::from_secs_f64);
                Reverse((row.lost_offsets.unwrap_or(0), is_unread, age, row.lag))
            }),
        }
    }
}

pub fn section(topic: &Topic, current: Order, why: Why, parameters: &Parameters) -> Markup {
    let sorting = |title, order: Order| {
        let link = format!(
            "{}#topic-{}",
            parameters.with("sort", order.label()),
            topic.topic
        );
        Column::number(title).sorted_by(link, order == current)
    };
    let columns = [
        sorting("Topic partition", Order::Number),
        Column::number("Commit"),
        Column::number("End"),
        sorting("Lag", Order::Lag),
        sorting("Behind", Order::Worst),
        sorting("Read/s", Order::Read),
        sorting("Written/s", Order::Written),
        Column::number("Lost"),
        Column::labelled("Owner"),
    ];

    let mut partitions = Vec::from_iter(&topic.partitions);
    current.apply(&mut partitions);
    let rows = partitions.iter().map(|partition| {
        let [numbers @ .., owner] = partition.cells();
        let mut cells = Vec::from(numbers.map(text));
        let lost = partition.lost_offsets;
        cells.push(match lost {
            Some(lost @ 1..) => html! { span.bad { (lost) } },
            _ => text(or_dash(lost)),
        });
        cells.push(text(owner));
        Row {
            key: partition.partition.to_string(),
            cells,
            why: Why {
                has_commits: Some(partition.offset.is_some()),
                has_lag: partition.lag.is_some(),
                ..why
            },
        }
    });
    let id = format!("topic-{}", topic.topic);
    html! { section id=(id) data-key=(id) {
        h2 { "Topic " (topic_link("../", &topic.topic)) " " span.quiet { (topic.digest()) } }
        (folded_table(&columns, &Vec::from_iter(rows), 12))
    } }
}
