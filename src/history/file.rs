//! The SQLite file. It is written to only once it is known to be lagtail's, whole, and of this
//! version.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use rusqlite::types::FromSql;
use rusqlite::{Connection, OpenFlags, OptionalExtension, Row, Transaction, named_params, params};

use crate::core::base::Name;
use crate::core::base::events::{Event, EventFilter, EventKey, EventKind, POLLED};
use crate::core::base::time::{Span, WallTime};
use crate::core::group::trends::LagPoint;

/// Both are also in schema.sql.
const APPLICATION_ID: i64 = 0x6c61_6774;
const VERSION: i64 = 1;
/// Its events name the hosts of clients. SQLite gives a journal the mode of its file.
const OWNER_ONLY: u32 = 0o600;

/// A transaction changes at most this many rows, so that its journal fits in what is set aside.
pub const ROWS_AT_ONCE: usize = 200;
const JOURNAL_BYTES: u64 = 4 << 20;
/// Two lagtails see the same change within this long of each other.
pub const SEEN_BY_BOTH_WITHIN: Span = Span::from_mins(1);

pub struct HistoryFile(pub(super) Connection);

impl HistoryFile {
    /// Creates it if there is none.
    pub fn open(path: &Path) -> Result<Self> {
        // SQLite says why, if this fails for any other reason than that the file is there.
        OpenOptions::new()
            .write(true)
            .create_new(true)
            .mode(OWNER_ONLY)
            .open(path)
            .ok();
        let mut file = Self::connect(
            path,
            OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE,
        )?;
        if file.pragma::<i64>("page_count")? == 0 {
            let transaction = file.0.transaction()?;
            transaction.execute_batch(include_str!("schema.sql"))?;
            transaction.commit()?;
        }
        let file = file.check()?;
        // A file that is read-only stays so, and one that has another owner is theirs to guard.
        let mode = fs::metadata(path)?.permissions().mode();
        fs::set_permissions(path, Permissions::from_mode(mode & OWNER_ONLY)).ok();
        Ok(file)
    }

    /// Even deleting takes a journal, so on a full volume there must be one already. Call it only
    /// while no other lagtail writes.
    pub fn set_aside_a_journal(&self, path: &Path) -> Result<()> {
        self.0.pragma_update(None, "journal_mode", "persist")?;
        let mut journal = open_beside(path, "-journal")?;
        let missing = JOURNAL_BYTES.saturating_sub(journal.metadata()?.len());
        // Whatever room there is for it will have to do.
        io::copy(&mut io::repeat(0).take(missing), &mut journal).ok();
        Ok(())
    }

    pub fn open_to_read(path: &Path) -> Result<Self> {
        // With the right to write, SQLite can undo a write that a crash cut short.
        Self::connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?.check()
    }

    fn connect(path: &Path, flags: OpenFlags) -> Result<Self> {
        let connection = Connection::open_with_flags(path, flags)?;
        connection.busy_timeout(Duration::from_secs(1))?;
        // The chart's pods have no temporary folder.
        connection.pragma_update(None, "temp_store", "memory")?;
        Ok(Self(connection))
    }

    fn check(self) -> Result<Self> {
        ensure!(
            self.pragma::<i64>("application_id")? == APPLICATION_ID,
            "it is another program's database"
        );
        let version: i64 = self.pragma("user_version")?;
        ensure!(
            version == VERSION,
            "it has version {version}, and this lagtail knows only {VERSION}"
        );
        ensure!(
            self.pragma::<String>("quick_check")? == "ok",
            "it is corrupt"
        );
        Ok(self)
    }

    pub(super) fn pragma<T: FromSql>(&self, name: &str) -> Result<T> {
        Ok(self.0.pragma_query_value(None, name, |row| row.get(0))?)
    }

    /// `None` until a cluster has claimed it.
    pub fn cluster_id(&self) -> Result<Option<String>> {
        let id = self
            .0
            .query_row("SELECT id FROM cluster", [], |row| row.get(0));
        Ok(id.optional()?)
    }

    /// Makes it this cluster's, unless it is another's.
    pub fn claim(&self, cluster_id: &str) -> Result<()> {
        match self.cluster_id()? {
            Some(owner) if owner != cluster_id => {
                bail!("it belongs to the cluster {owner}, and this is {cluster_id}")
            }
            Some(_) => {}
            None => {
                self.0
                    .execute("INSERT INTO cluster VALUES (?)", [cluster_id])?;
            }
        }
        Ok(())
    }

    /// All or nothing.
    pub fn add(&mut self, events: &[Arc<Event>], points: &[(Name, LagPoint)]) -> Result<()> {
        let transaction = self.0.transaction()?;
        let mut insert =
            transaction.prepare("INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?, ?, ?, ?)")?;
        for event in events {
            if !is_known_to_hold(event, &transaction)? && !was_polled(event, &transaction)? {
                let EventKey {
                    at,
                    group,
                    kind,
                    distinction,
                } = &event.key;
                insert.execute(params![
                    at.unix_millis(),
                    &**group,
                    kind.label(),
                    distinction,
                    event.subject,
                    event.summary,
                    event.replayed
                ])?;
            }
        }
        drop(insert);

        let mut insert =
            transaction.prepare("INSERT OR IGNORE INTO lag VALUES (?, ?, ?, ?, ?, ?)")?;
        for (group, point) in points {
            let millis = point.age.map(Span::as_millis);
            insert.execute(params![
                point.at.unix_millis(),
                &**group,
                point.lag,
                millis,
                point.read,
                point.written
            ])?;
        }
        drop(insert);
        Ok(transaction.commit()?)
    }

    /// Whether it has an event just like this one, at about the same time.
    pub fn has_the_like_of(&self, event: &Event) -> Result<bool> {
        let mut select = self.0.prepare(
            "SELECT 1 FROM events
             WHERE group_name = ? AND at BETWEEN ? AND ? AND kind = ? AND subject IS ?",
        )?;
        let EventKey {
            at, group, kind, ..
        } = &event.key;
        let [from, until] =
            [*at - SEEN_BY_BOTH_WITHIN, *at + SEEN_BY_BOTH_WITHIN].map(WallTime::unix_millis);
        Ok(select.exists(params![&**group, from, until, kind.label(), event.subject])?)
    }

    /// Newest first.
    pub fn visit_events(
        &self,
        filter: &EventFilter,
        mut visit: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<()> {
        // An equality lets SQLite use the index by group.
        let of_the_group = if filter.group.is_some() {
            "group_name = :group AND kind != 'lagtail_started'"
        } else {
            ":group IS NULL"
        };
        let mut select = self.0.prepare(&format!(
            "SELECT at, group_name, kind, distinction, subject, summary, replayed FROM events
             WHERE at BETWEEN :since AND :until AND {of_the_group} AND kind = coalesce(:kind, kind)
             ORDER BY at DESC, group_name DESC, kind DESC, distinction DESC"
        ))?;
        let parameters = named_params! {
            ":since": filter.since.map_or(i64::MIN, WallTime::unix_millis),
            ":until": filter.until.map_or(i64::MAX, WallTime::unix_millis),
            ":group": filter.group,
            ":kind": filter.kind.map(EventKind::label),
        };
        for event in select.query_and_then(parameters, read_event)? {
            if visit(event?).is_break() {
                break;
            }
        }
        Ok(())
    }

    /// Oldest first.
    pub fn lag_points(&self, group: &str, since: WallTime) -> Result<Vec<LagPoint>> {
        let mut select = self.0.prepare(
            "SELECT at, offsets, millis, read_per_second, written_per_second FROM lag
             WHERE group_name = ? AND at >= ? ORDER BY at",
        )?;
        select
            .query_and_then(params![group, since.unix_millis()], read_point)?
            .collect()
    }

    /// Every group's, oldest first.
    pub fn visit_lag(&self, mut visit: impl FnMut(Name, LagPoint)) -> Result<()> {
        let mut select = self.0.prepare(
            "SELECT at, offsets, millis, read_per_second, written_per_second, group_name FROM lag
             ORDER BY at",
        )?;
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            visit(row.get_ref(5)?.as_str()?.into(), read_point(row)?);
        }
        Ok(())
    }

    /// Each alert that was not seen to end, after its group's name.
    pub fn open_alerts(&self) -> Result<Vec<(Name, String)>> {
        let mut select = self.0.prepare(
            "SELECT DISTINCT group_name, subject FROM events AS raised
             WHERE kind = 'alert_raised' AND NOT EXISTS (
                 SELECT 1 FROM events WHERE group_name = raised.group_name AND at > raised.at
                 AND (kind = 'group_deleted' OR kind = 'alert_cleared' AND subject = raised.subject))",
        )?;
        let read = |row: &Row| Ok((row.get::<_, String>(0)?.into(), row.get(1)?));
        select.query_and_then([], read)?.collect()
    }
}

/// Opens a file whose name is the history's with this ending, to add to it.
pub fn open_beside(path: &Path, ending: &str) -> io::Result<File> {
    let mut name = path.as_os_str().to_owned();
    name.push(ending);
    OpenOptions::new()
        .append(true)
        .create(true)
        .mode(OWNER_ONLY)
        .open(name)
}

/// After a restart lagtail finds a verdict again, which the file may say already holds.
fn is_known_to_hold(event: &Event, transaction: &Transaction) -> Result<bool> {
    let same_matter = match event.key.kind {
        EventKind::Status if event.replayed || event.may_be_known => "kind = 'status'",
        EventKind::FindingRaised if event.replayed => "kind LIKE 'finding_%' AND subject = ?3",
        EventKind::AlertRaised if event.replayed => "kind LIKE 'alert_%' AND subject = ?3",
        _ => return Ok(false),
    };
    let latest = format!(
        "SELECT kind = ?2 AND subject = ?3 FROM events
         WHERE group_name = ?1 AND (kind = 'group_deleted' OR {same_matter})
         ORDER BY at DESC LIMIT 1"
    );
    let parameters = params![&*event.key.group, event.key.kind.label(), event.subject];
    Ok(transaction
        .query_row(&latest, parameters, |row| row.get(0))
        .optional()?
        == Some(true))
}

/// Whether this is a rebalance that an earlier lagtail, which could not read the log, has told of.
fn was_polled(event: &Event, transaction: &Transaction) -> Result<bool> {
    let Some(times) = event.times_if_polled() else {
        return Ok(false);
    };
    let mut polled = transaction.prepare(
        "SELECT 1 FROM events
         WHERE group_name = ? AND at BETWEEN ? AND ? AND kind = 'rebalance' AND distinction = ?",
    )?;
    let (from, until) = (times.start().unix_millis(), times.end().unix_millis());
    Ok(polled.exists(params![&*event.key.group, from, until, POLLED])?)
}

fn read_point(row: &Row) -> Result<LagPoint> {
    Ok(LagPoint {
        at: WallTime::from_unix_millis(row.get(0)?),
        lag: row.get(1)?,
        age: row.get::<_, Option<i64>>(2)?.map(Span::from_millis),
        read: row.get(3)?,
        written: row.get(4)?,
    })
}

fn read_event(row: &Row) -> Result<Event> {
    let label: String = row.get(2)?;
    let Some(&kind) = EventKind::ALL.iter().find(|kind| kind.label() == label) else {
        bail!("it has an event of the unknown kind {label}");
    };
    Ok(Event {
        key: EventKey {
            at: WallTime::from_unix_millis(row.get(0)?),
            group: row.get::<_, String>(1)?.into(),
            kind,
            distinction: row.get(3)?,
        },
        subject: row.get(4)?,
        summary: row.get(5)?,
        may_be_known: false,
        replayed: row.get(6)?,
    })
}
