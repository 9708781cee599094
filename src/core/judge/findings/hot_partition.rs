//! A partition gets at least three times the writes of its topic's others, and more than any member
//! reads.
//!
//! Spread the key, or make the handler faster. More members will not help.

use crate::core::base::humanize::rate;
use crate::core::judge::measures::speeds;
use crate::core::judge::{GroupFacts, Rule, Verdict};
use crate::core::record::member::Identity;

#[derive(Debug)]
pub struct HotPartition(Vec<speeds::HotPartition>);

impl Rule for HotPartition {
    fn check(group: &GroupFacts) -> Verdict<Self> {
        group.measures.speeds.as_ref().and_then(|speeds| {
            let hot = speeds.hot.iter().cloned().map(Verdict::Holds);
            // A member that is deep in one batch shows no rate.
            let unmeasured = speeds
                .members
                .iter()
                .map(|it| Verdict::clear_unless(it.is_saturated.is_unknown()));
            Verdict::from_iter(hot.chain(unmeasured)).map(Self)
        })
    }

    fn evidence(&self) -> Vec<String> {
        let sentence = |hot: &speeds::HotPartition| {
            format!(
                "{} gets {:.0}% of its topic's writes, {} offsets a second, and {} reads {} in all.",
                hot.partition,
                hot.share * 100.0,
                rate(hot.written),
                hot.owner
                    .as_ref()
                    .map_or("the group".into(), Identity::describe),
                rate(hot.owner_reads)
            )
        };
        self.0.iter().map(sentence).collect()
    }

    fn advice(&self) -> &'static str {
        "More members will not help, since a partition has one owner. Spread the hot key over \
         partitions, or make the handler faster."
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::judge::examples::*;

    #[test]
    fn without_steady_rates_it_is_unknown() {
        assert!(HotPartition::check(&facts()).is_unknown());
        assert!(HotPartition::check(&with_speeds(&[(5.0, 10.0), (5.0, 10.0)])).is_clear());
    }
}
