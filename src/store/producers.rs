//! Looks up who holds a transaction open, once for each time that such a finding is raised.

use std::sync::Arc;

use tracing::info;

use super::Store;
use crate::core::base::TRANSACTION_TOPIC;
use crate::core::base::time::Now;
use crate::core::judge::findings::FindingKind;
use crate::core::record::transaction::Producers;

impl Store {
    pub fn wants_producers(&self) -> bool {
        let mut raised_at = None;
        self.each_partition(|partition| {
            raised_at = raised_at.max(partition.last_raised(FindingKind::OpenTransaction))
        });
        let read_at = self.learnt().producers.get().map(|(at, _)| at);
        self.permissions.may_tail && raised_at > read_at
    }

    pub(super) fn observe_producers(&self, producers: Option<Producers>, now: Now) {
        if producers.is_none() {
            info!(
                "{TRANSACTION_TOPIC} cannot be read, so an open transaction's producer is unknown"
            );
        }
        let producers = Arc::new(producers.unwrap_or_default());
        self.learnt()
            .producers
            .replace(Some((now.instant, producers)));
    }
}
