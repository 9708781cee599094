//! Lists what is still unknown about the lagging offsets.

use std::cmp::Reverse;

use super::Prober;
use crate::clock;
use crate::core::Name;

/// librdkafka keeps several copies of each question in flight, so this bounds memory.
const NEEDS_PER_ROUND: usize = 4000;

pub type PartitionKey = (Name, i32);

/// Something that one partition can be asked, and the lag that waits for the answer.
pub struct Need {
    pub key: PartitionKey,
    pub leader: i32,
    /// A timestamp to look up, or an offset to fetch.
    pub argument: i64,
    pub end: i64,
    lag: i64,
}

/// Worst lag first.
#[derive(Default)]
pub struct Needs {
    pub lookups: Vec<Need>,
    pub fetches: Vec<Need>,
    /// How many offsets wait, in this round or a later one.
    pub offsets: usize,
}

/// Asks each question once, for the worst lag that waits on it.
fn keep_worst(needs: &mut Vec<Need>) {
    needs.sort_unstable_by(|a, b| {
        (a.argument, a.key.1, &a.key.0, b.lag).cmp(&(b.argument, b.key.1, &b.key.0, a.lag))
    });
    needs.dedup_by(|a, b| a.argument == b.argument && a.key == b.key);
    needs.sort_unstable_by_key(|need| Reverse(need.lag));
    needs.truncate(NEEDS_PER_ROUND);
}

impl Prober<'_> {
    /// Also lets each reading take in the latest answers.
    pub(super) fn survey(&self) -> Needs {
        let store = &self.engine.store;
        let cluster = self.engine.store.cluster();
        let now = clock::now();
        let mut needs = Needs::default();
        for ledger in store.ledgers() {
            let logs = store.logs.lock();
            for topic in ledger
                .lock()
                .groups
                .values_mut()
                .flat_map(|group| &mut group.offsets_mut().topics)
            {
                let Some(log) = logs
                    .topics
                    .get(&topic.name)
                    .filter(|_| self.may_touch(&topic.name))
                else {
                    continue;
                };
                let may_fetch = self.engine.reading.inspect_records
                    && !self.unreadable.contains_key(&topic.name);
                let leaders = cluster.partitions(&topic.name).unwrap_or_default();
                for slot in &mut topic.slots {
                    let open = slot
                        .reading
                        .as_mut()
                        .filter(|it| it.needs_time() || it.needs_fetch());
                    let Some((reading, log)) =
                        open.zip(log.partitions.get(slot.partition as usize))
                    else {
                        continue;
                    };
                    let (list, argument) = match reading.learn(log, &store.rules, now) {
                        _ if now - reading.at > store.rules.max_age => continue,
                        _ if may_fetch && reading.needs_fetch() => {
                            (&mut needs.fetches, reading.next)
                        }
                        Some(time) => (&mut needs.lookups, time),
                        None => continue,
                    };
                    needs.offsets += 1;
                    let key = (topic.name.clone(), slot.partition);
                    let leader = leaders.get(slot.partition as usize);
                    if let Some(leader) = leader
                        .and_then(|it| it.leader)
                        .filter(|_| !self.failed.contains(&key))
                    {
                        list.push(Need {
                            key,
                            leader,
                            argument,
                            end: reading.end(),
                            lag: reading.lag(),
                        });
                    }
                    if list.len() == 4 * NEEDS_PER_ROUND {
                        keep_worst(list);
                    }
                }
            }
        }
        [&mut needs.fetches, &mut needs.lookups]
            .into_iter()
            .for_each(keep_worst);
        needs
    }
}
