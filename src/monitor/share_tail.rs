//! Reads `__share_group_state`, for as long as there is a share group to read it for.

use super::Monitor;
use crate::clock;
use crate::core::base::SHARE_TOPIC;
use crate::core::schedule::observation::Observation;
use crate::kafka::LogReader;
use crate::store::{TAIL_REVIEW, Worker};

pub fn run(monitor: &Monitor) {
    let client = monitor.new_tail_client();
    let mut reader: Option<LogReader> = None;
    loop {
        let reads = monitor.store.plan_share_tail(clock::now());
        if reads.is_empty() {
            reader = None;
            client.disconnect();
        } else if let Ok(client) = client.get()
            && !reader.as_ref().is_some_and(|reader| reader.uses(&client))
        {
            reader = LogReader::new(&client, SHARE_TOPIC);
        }
        let Some(reader) = &mut reader else {
            monitor.sleep(Worker::ShareTail, monitor.store.rules().refresh.into());
            continue;
        };

        reader.follow(&reads);
        let failures = reader.read(TAIL_REVIEW.into(), |batch| {
            if let Some(read) = reads.get(&batch.partition()) {
                let incarnation = read.incarnation;
                monitor.hand_over(Observation::ShareRecords { batch, incarnation });
            }
        });
        for (_, failure) in failures {
            monitor.hand_over(Observation::ShareTailFailed(failure));
        }
    }
}
