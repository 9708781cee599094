//! Reads the tree under `/consumers`, and then only the nodes that ZooKeeper says have changed.
//!
//! Each node has a watch of its own, since the ensembles of old clusters have no recursive ones.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use futures_util::future::{LocalBoxFuture, try_join_all};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use zookeeper_client::{Client, Error, OneshotWatcher, SessionState};

use crate::core::base::time::BrokerTime;
use crate::core::cluster::scope::Scope;
use crate::core::sources::zookeeper::{Node, NodeChange, NodeContent, ROOT, ZooKeeperNews};

const SESSION_TIMEOUT: Duration = Duration::from_secs(10);
const NODES_IN_FLIGHT: usize = 500;

/// Runs for as long as one session stays connected.
pub fn watch(ensemble: &str, scope: &Scope, tell: impl Fn(ZooKeeperNews)) -> Result<Infallible> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime.block_on(async {
        let connecting = Client::connector()
            .with_session_timeout(SESSION_TIMEOUT)
            .with_fail_eagerly()
            .connect(ensemble);
        let client = connecting
            .await
            .with_context(|| format!("cannot reach ZooKeeper at {ensemble}"))?;

        let mut states = client.state_watcher();
        let mirror = Mirror {
            client: &client,
            scope,
            watched: BTreeSet::new(),
            watches: FuturesUnordered::new(),
        };
        let disconnection = async {
            while states.changed().await == SessionState::SyncConnected {}
            bail!("the connection was lost")
        };
        let outcome = tokio::select! {
            outcome = mirror.run(tell) => outcome,
            outcome = disconnection => outcome,
        };
        outcome.with_context(|| format!("cannot watch ZooKeeper at {ensemble}"))
    })
}

struct Mirror<'a> {
    client: &'a Client,
    scope: &'a Scope,
    /// The paths that have a watch, or are about to be read.
    watched: BTreeSet<String>,
    /// Each ends with its path when that node changes.
    watches: FuturesUnordered<LocalBoxFuture<'static, String>>,
}

/// What reading one node gave.
#[derive(Default)]
struct Reading {
    /// `None` for a node that only holds others, and is still there.
    change: Option<NodeChange>,
    children: Vec<String>,
    watcher: Option<OneshotWatcher>,
}

impl Mirror<'_> {
    async fn run(mut self, tell: impl Fn(ZooKeeperNews)) -> Result<Infallible> {
        tell(ZooKeeperNews::Tree(self.read_all(vec![ROOT.into()]).await?));
        loop {
            let mut paths = vec![self.watches.next().await.context("no watch is left")?];
            while let Some(Some(path)) = self.watches.next().now_or_never() {
                paths.push(path);
            }
            tell(ZooKeeperNews::Changes(self.read_all(paths).await?));
        }
    }

    /// Reads these nodes, and all below them that have no watch yet.
    async fn read_all(&mut self, mut paths: Vec<String>) -> Result<Vec<NodeChange>> {
        let mut changes = Vec::new();
        while !paths.is_empty() {
            let next = paths.split_off(paths.len().saturating_sub(NODES_IN_FLIGHT));
            let readings = try_join_all(next.iter().map(|path| self.read(path))).await?;

            // First, so that a node which is gone and already listed again is read again.
            for (path, reading) in next.iter().zip(&readings) {
                if reading.watcher.is_none() {
                    self.watched.remove(path);
                }
            }
            for (path, reading) in next.into_iter().zip(readings) {
                changes.extend(reading.change);
                for name in reading.children {
                    let child = format!("{path}/{name}");
                    if Node::at(&child, self.scope).is_some() && self.watched.insert(child.clone())
                    {
                        paths.push(child);
                    }
                }
                if let Some(watcher) = reading.watcher {
                    self.watches
                        .push(watcher.changed().map(|_| path).boxed_local());
                }
            }
        }
        Ok(changes)
    }

    async fn read(&self, path: &str) -> Result<Reading> {
        let has_children = Node::at(path, self.scope).is_some_and(Node::has_children);
        let outcome = if has_children {
            self.read_children(path).await
        } else {
            self.read_data(path).await
        };
        let without_watch = |content| Reading {
            change: Some(NodeChange {
                path: path.into(),
                content,
            }),
            ..Reading::default()
        };
        match outcome {
            Ok(reading) => Ok(reading),
            Err(Error::NoNode) if path == ROOT => self.await_the_root().await,
            Err(Error::NoNode) => Ok(without_watch(None)),
            // It is counted as malformed, and what it holds is unknown.
            Err(Error::NoAuth) if path != ROOT => Ok(without_watch(Some(NodeContent::default()))),
            Err(error) => Err(error).with_context(|| format!("cannot read {path}")),
        }
    }

    async fn read_children(&self, path: &str) -> Result<Reading, Error> {
        let (children, watcher) = self.client.list_and_watch_children(path).await?;
        Ok(Reading {
            change: None,
            children,
            watcher: Some(watcher),
        })
    }

    async fn read_data(&self, path: &str) -> Result<Reading, Error> {
        let (data, stat, watcher) = self.client.get_and_watch_data(path).await?;
        let content = Some(NodeContent {
            data,
            modified_at: BrokerTime::from_unix_millis(stat.mtime),
            version: stat.version,
        });
        Ok(Reading {
            change: Some(NodeChange {
                path: path.into(),
                content,
            }),
            children: Vec::new(),
            watcher: Some(watcher),
        })
    }

    async fn await_the_root(&self) -> Result<Reading> {
        // Brokers register in the same tree, so a wrong chroot does not pass for an empty one.
        if self.client.check_stat("/brokers").await?.is_none() {
            bail!("it has neither {ROOT} nor /brokers; check the chroot");
        }
        match self.client.check_and_watch_stat(ROOT).await? {
            (Some(_), _) => Ok(self.read_children(ROOT).await?),
            (None, watcher) => Ok(Reading {
                watcher: Some(watcher),
                ..Reading::default()
            }),
        }
    }
}
