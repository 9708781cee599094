//! What lagtail takes up from the file at its start: the runs of jobs, and the alerts that fired.

use std::collections::BTreeMap;

use anyhow::Result;

use super::file::HistoryFile;
use crate::core::base::Name;
use crate::core::base::time::Span;
use crate::core::group::trends::LagPoint;
use crate::core::judge::Recollection;
use crate::core::judge::alerts::AlertKind;
use crate::core::judge::habits::Runs;
use crate::store::Recalled;

/// Records that are younger are not waiting for a job.
const SHORTEST_WAIT: Span = Span::from_mins(1);

pub fn read(file: &HistoryFile) -> Result<Recalled> {
    let mut followed: BTreeMap<Name, (Runs, LagPoint)> = BTreeMap::new();
    file.visit_lag(|group, point| {
        if point.lag.is_none() {
            return;
        }
        let (runs, previous) = followed.entry(group).or_insert((Runs::default(), point));
        runs.observe(point.at, !is_resting(previous, &point));
        *previous = point;
    })?;

    let mut groups: BTreeMap<Name, Recollection> = BTreeMap::new();
    for (group, (runs, _)) in followed {
        if runs.has_rested() {
            groups.entry(group).or_default().runs = runs;
        }
    }
    for (group, alert) in file.open_alerts()? {
        let recollection = groups.entry(group).or_default();
        recollection.alerts.extend(AlertKind::named(&alert));
    }
    Ok(Recalled {
        cluster_id: file.cluster_id()?.unwrap_or_default(),
        groups,
    })
}

/// The file does not say whether a group had members. It rested if records waited, and it read none.
fn is_resting(previous: &LagPoint, point: &LagPoint) -> bool {
    let records_wait = point.lag > Some(0) && point.age.is_none_or(|age| age >= SHORTEST_WAIT);
    let has_read = point.read > Some(0.0) || point.lag < previous.lag;
    records_wait && !has_read
}
