//! A member went over three quarters of its poll limit between two commits while records waited. In
//! Go and JavaScript clients, that is the rebalance timeout. It does not warn of a first batch.
//!
//! Take fewer records at a time, or raise the limit. The finding names the client's own settings.

use crate::core::base::humanize::exact_span;
use crate::core::base::time::Span;
use crate::core::frameworks::Client;
use crate::core::judge::measures::commit_gaps::BatchTime;
use crate::core::judge::{GroupFacts, Hold, Rule, Verdict};

/// From this share of the limit, one slow call can get a member evicted.
const NEAR_PERCENT: u32 = 75;

/// Each batch, with its member's limit.
#[derive(Debug)]
pub struct NearPollLimit(Vec<(BatchTime, Span)>);

impl Rule for NearPollLimit {
    fn check(group: &GroupFacts) -> Verdict<Self> {
        let near = |batch: &BatchTime| match batch.poll_limit {
            // A member that outlasts its limit and stays is polling, and only commits rarely.
            Some(limit) if (limit * NEAR_PERCENT / 100..=limit).contains(&batch.length) => {
                Verdict::Holds((batch.clone(), limit))
            }
            limit => Verdict::clear_unless(limit.is_none()),
        };
        let batches = group.measures.batch_times.iter();
        Verdict::from_iter(batches.map(|batch| batch.as_ref().and_then(near))).map(Self)
    }

    fn evidence(&self) -> Vec<String> {
        let sentence = |(batch, limit): &(BatchTime, Span)| {
            format!(
                "{} {} {} without a commit while records waited, and its {} is {}.",
                batch.who.describe(),
                if batch.is_open { "has gone" } else { "went" },
                exact_span(batch.length),
                Client::name_of_the_limit(batch.client),
                exact_span(*limit)
            )
        };
        self.0.iter().map(sentence).collect()
    }

    fn advice(&self) -> &'static str {
        Client::advice_if_slow(self.0.first().and_then(|(batch, _)| batch.client))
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
    fn a_batch_must_be_near_the_limit_and_within_it() {
        let holds = |length| {
            let mut group = facts();
            group.measures.batch_times.push(Verdict::Holds(BatchTime {
                who: member("a", &[0]).who,
                length: seconds(length),
                is_open: false,
                client: None,
                poll_limit: Some(seconds(300)),
            }));
            NearPollLimit::check(&group).holds()
        };
        assert_eq!([224, 225, 300, 301].map(holds), [false, true, true, false]);
    }
}
