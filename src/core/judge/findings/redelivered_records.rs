//! A [share group](consumers.md#share-groups) has had records delivered three times or more, or
//! as often as its delivery limit allows, and has not accepted them.
//!
//! Mend the handler, or reject what it can never handle.

use crate::core::judge::{GroupFacts, Hold, Rule, Verdict};
use crate::core::record::share::Delivery;
use crate::core::sources::share::Redelivery;

#[derive(Debug)]
pub struct RedeliveredRecords(Vec<Redelivery>);

impl Rule for RedeliveredRecords {
    fn check(group: &GroupFacts) -> Verdict<Self> {
        let cases = group.redeliveries.iter().cloned().map(Verdict::Holds);
        let others = Verdict::clear_unless(group.is_blind());
        Verdict::from_iter(cases.chain([others])).map(Self)
    }

    fn evidence(&self) -> Vec<String> {
        let sentence = |it: &Redelivery| {
            let (topic, partition, batch) = (&it.topic, it.partition, &it.batch);
            let (first, last) = (batch.first, batch.end - 1);
            let records = if first == last {
                format!("Offset {last} of {topic} {partition} was")
            } else {
                format!("Offsets {first} to {last} of {topic} {partition} were")
            };
            let outcome = match batch.delivery {
                Delivery::Archived => "and then given up on",
                Delivery::Unfinished | Delivery::Accepted => "and not yet accepted",
            };
            format!("{records} delivered {} times, {outcome}.", batch.deliveries)
        };
        self.0.iter().map(sentence).collect()
    }

    fn advice(&self) -> &'static str {
        "Members release these records, or hold them until their lock runs out. Mend the \
         handler, reject what it can never handle, or raise share.record.lock.duration.ms if it \
         is only slow."
    }

    fn hold(&self) -> Hold {
        Hold::None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::judge::examples::*;

    #[test]
    fn none_are_ruled_out_while_the_group_s_progress_cannot_be_read() {
        let mut group = with_offsets(offsets_standing(5, 10, seconds(10)));
        assert!(RedeliveredRecords::check(&group).is_clear());
        group.now = group.now + seconds(60);
        assert!(RedeliveredRecords::check(&group).is_unknown());
    }
}
