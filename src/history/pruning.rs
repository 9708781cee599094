//! Keeps the file within its age and its size. Lag loses detail before any of it goes, and events
//! go last.

use anyhow::Result;
use rusqlite::params;

use super::file::{HistoryFile, ROWS_AT_ONCE};
use crate::core::base::time::{Span, WallTime};

/// Lag that is younger is never thinned.
const IN_FULL_DETAIL: Span = Span::from_hours(2);
/// Each is tried on all older lag, from the oldest on, before the next is.
const INTERVALS: [Span; 3] = [
    Span::from_mins(10),
    Span::from_hours(1),
    Span::from_hours(6),
];

/// Up to when rows were deleted for want of room, and not for their age.
#[derive(Clone, Copy, Default, Debug, PartialEq)]
pub struct Cuts {
    pub lag: Option<WallTime>,
    pub events: Option<WallTime>,
}

/// What has been done to the file so far.
#[derive(Default)]
pub struct Pruning {
    /// For each of the intervals.
    thinned_until: [WallTime; INTERVALS.len()],
    pub cuts: Cuts,
}

impl Pruning {
    /// Takes one short step, so that readers get their turns. Returns whether there was one to take.
    pub fn step(
        &mut self,
        file: &HistoryFile,
        retention: Span,
        most_bytes: i64,
        now: WallTime,
    ) -> Result<bool> {
        let oldest = now - retention;
        self.cuts.lag.take_if(|cut| *cut < oldest);
        self.cuts.events.take_if(|cut| *cut < oldest);
        if file
            .delete_oldest(LAG, oldest)?
            .or(file.delete_oldest(EVENTS, oldest)?)
            .is_some()
        {
            return Ok(true);
        }
        if file.used_bytes()? <= most_bytes {
            return Ok(false);
        }

        let recent = now - IN_FULL_DETAIL;
        for (interval, thinned_until) in INTERVALS.into_iter().zip(&mut self.thinned_until) {
            let Some(first) = file.first_point_from(*thinned_until)? else {
                continue;
            };
            let from = first - Span::from_millis(first.unix_millis() % interval.as_millis());
            if from + interval <= recent {
                file.keep_only_the_worst(from, from + interval)?;
                *thinned_until = from + interval;
                return Ok(true);
            }
        }
        self.cut(file, now + Span::FOREVER)
    }

    fn cut(&mut self, file: &HistoryFile, before: WallTime) -> Result<bool> {
        for (table, cut) in [(LAG, &mut self.cuts.lag), (EVENTS, &mut self.cuts.events)] {
            if let Some(until) = file.delete_oldest(table, before)? {
                *cut = Some(until);
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// A table's name, and its primary key.
type Table = (&'static str, &'static str);
const LAG: Table = ("lag", "at, group_name");
const EVENTS: Table = ("events", "at, group_name, kind, distinction");

impl HistoryFile {
    /// Freed pages are used again, so the file itself never shrinks.
    pub fn used_bytes(&self) -> Result<i64> {
        Ok(self.bytes()?
            - self.pragma::<i64>("freelist_count")? * self.pragma::<i64>("page_size")?)
    }

    pub fn bytes(&self) -> Result<i64> {
        Ok(self.pragma::<i64>("page_count")? * self.pragma::<i64>("page_size")?)
    }

    /// Deletes some of the rows from before this time. Returns the time of the newest of them.
    fn delete_oldest(&self, (table, key): Table, before: WallTime) -> Result<Option<WallTime>> {
        let oldest =
            format!("SELECT {key} FROM {table} WHERE at < ? ORDER BY at LIMIT {ROWS_AT_ONCE}");
        let before = [before.unix_millis()];
        let newest = format!("SELECT max(at) FROM ({oldest})");
        let newest: Option<i64> = self.0.query_row(&newest, before, |row| row.get(0))?;
        if newest.is_some() {
            self.0.execute(
                &format!("DELETE FROM {table} WHERE ({key}) IN ({oldest})"),
                before,
            )?;
        }
        Ok(newest.map(WallTime::from_unix_millis))
    }

    fn first_point_from(&self, from: WallTime) -> Result<Option<WallTime>> {
        let first = "SELECT min(at) FROM lag WHERE at >= ?";
        let first: Option<i64> = self
            .0
            .query_row(first, [from.unix_millis()], |row| row.get(0))?;
        Ok(first.map(WallTime::from_unix_millis))
    }

    /// Leaves each group one point in this interval.
    fn keep_only_the_worst(&self, from: WallTime, until: WallTime) -> Result<()> {
        let mut lesser = self.0.prepare(
            "SELECT at, group_name FROM (
                 SELECT at, group_name, row_number() OVER (
                     PARTITION BY group_name ORDER BY millis DESC, offsets DESC, at DESC) AS place
                 FROM lag WHERE at >= ? AND at < ?)
             WHERE place > 1",
        )?;
        let read = |row: &rusqlite::Row| Ok((row.get(0)?, row.get(1)?));
        let lesser = lesser.query_map([from.unix_millis(), until.unix_millis()], read)?;
        let lesser: Vec<(i64, String)> = lesser.collect::<Result<_, _>>()?;

        let mut delete = self
            .0
            .prepare("DELETE FROM lag WHERE at = ? AND group_name = ?")?;
        for rows in lesser.chunks(ROWS_AT_ONCE) {
            let transaction = self.0.unchecked_transaction()?;
            for (at, group) in rows {
                delete.execute(params![at, group])?;
            }
            transaction.commit()?;
        }
        Ok(())
    }
}
