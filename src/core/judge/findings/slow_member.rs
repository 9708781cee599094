//! A member cannot keep up, and its peers read at least a quarter faster. The evidence says whether
//! other members on its host are slow too.
//!
//! Restart or move it.

use std::collections::BTreeMap;

use crate::core::base::Name;
use crate::core::base::humanize::rate;
use crate::core::judge::{GroupFacts, Rule, Verdict};
use crate::core::record::member::Identity;

#[derive(Debug)]
pub struct SlowMember(Vec<Slow>);

#[derive(Debug)]
struct Slow {
    who: Identity,
    reads: f64,
    peers_read: f64,
    host: Host,
}

/// How many members run on one host, and how many of them are slow.
#[derive(Clone, Copy, Debug, Default)]
struct Host {
    members: usize,
    slow: usize,
}

impl Rule for SlowMember {
    fn check(group: &GroupFacts) -> Verdict<Self> {
        group.measures.speeds.as_ref().and_then(|speeds| {
            let mut hosts: BTreeMap<&Name, Host> = BTreeMap::new();
            for member in &speeds.members {
                let host = hosts.entry(&member.who.client_host).or_default();
                host.members += 1;
                host.slow += usize::from(member.is_slow().holds());
            }
            let cases = speeds.members.iter().map(|member| {
                member.is_slow().map(|()| Slow {
                    who: member.who.clone(),
                    reads: member.read.value,
                    peers_read: member.peers_read.unwrap_or_default().value,
                    host: hosts[&member.who.client_host],
                })
            });
            Verdict::from_iter(cases).map(Self)
        })
    }

    fn evidence(&self) -> Vec<String> {
        let sentence = |slow: &Slow| {
            let host = slow.host;
            let about_the_host = if host.members == 1 {
                "No peer shares its host, so the host may be the cause."
            } else if host.slow == host.members {
                "Every member on that host is slow, so the slowness follows the host."
            } else {
                "A peer on the same host is not slow, so the slowness does not follow the host."
            };
            let (who, reads, peers_read) =
                (slow.who.describe(), rate(slow.reads), rate(slow.peers_read));
            format!(
                "{who} reads {reads} offsets a second, and its peers read {peers_read}. {about_the_host}"
            )
        };
        self.0.iter().map(sentence).collect()
    }

    fn advice(&self) -> &'static str {
        "Restart or move that member, and compare its CPU, memory and network with its peers'."
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::judge::examples::*;

    #[test]
    fn its_peers_must_be_clearly_faster() {
        let check =
            |read| SlowMember::check(&with_speeds(&[(20.0, 20.0), (20.0, 20.0), (read, 20.0)]));
        assert!(words(check(5.0)).contains("reads 5.0 offsets a second, and its peers read 20."));
        assert!(check(17.0).is_unknown());
        assert!(check(20.0).is_clear());
    }
}
