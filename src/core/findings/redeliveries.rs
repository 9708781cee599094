//! The finding for records that a share group keeps getting again.

use super::{Detection, FindingInput};
use crate::core::record::share::Delivery;
use crate::core::share::Redelivery;

pub(super) fn redelivered_records(input: &FindingInput) -> Detection {
    let advice = "Members release these records, or hold them until their lock runs out. Mend the \
                  handler, reject what it can never handle, or raise \
                  share.record.lock.duration.ms if it is only slow.";
    Detection {
        evidence: input.redeliveries.iter().map(describe).collect(),
        advice,
    }
}

fn describe(redelivery: &Redelivery) -> String {
    let Redelivery {
        topic,
        partition,
        batch,
    } = redelivery;
    let last = batch.end - 1;
    let records = if batch.first == last {
        format!("Offset {last} of {topic} {partition} was")
    } else {
        format!(
            "Offsets {} to {last} of {topic} {partition} were",
            batch.first
        )
    };
    let outcome = match batch.delivery {
        Delivery::Archived => "and then given up on",
        Delivery::Unfinished | Delivery::Accepted => "and not yet accepted",
    };
    format!("{records} delivered {} times, {outcome}.", batch.deliveries)
}
