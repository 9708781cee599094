//! Keeps a session with ZooKeeper, and begins a new one whenever it is in doubt.

use std::time::Duration;

use super::Monitor;
use crate::core::schedule::observation::Observation;
use crate::core::sources::zookeeper::ZooKeeperNews;
use crate::zookeeper;

const RETRY: Duration = Duration::from_secs(2);

pub fn run(monitor: &Monitor) {
    let Some(ensemble) = &monitor.zookeeper else {
        return;
    };
    let tell = |news| monitor.hand_over(Observation::ZooKeeper(news));
    loop {
        let Err(error) = zookeeper::watch(ensemble, monitor.store.scope(), tell);
        tell(ZooKeeperNews::Lost(format!("{error:#}")));
        std::thread::sleep(RETRY);
    }
}
