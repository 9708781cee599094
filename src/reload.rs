//! Puts the file's policies in force again whenever the file changes.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tracing::{info, warn};

use crate::config::{Config, Flags};
use crate::store::Store;
use crate::web::Stores;

const LOOK_EVERY: Duration = Duration::from_secs(1);

/// The configuration file, and the flags that it is read with.
pub struct Reloader {
    file: PathBuf,
    flags: Flags,
    /// What it held when it was last read.
    content: Option<Vec<u8>>,
}

impl Reloader {
    /// Call it before the configuration is loaded, so that no edit is missed.
    pub fn new(file: PathBuf, flags: Flags) -> Self {
        Self {
            content: crate::files::read(&file).ok(),
            file,
            flags,
        }
    }

    pub fn start(self, stores: Stores) {
        crate::spawn("policies", move || self.watch(&stores));
    }

    fn watch(mut self, stores: &[Arc<Store>]) {
        let mut last_seen = self.content.clone();
        loop {
            std::thread::sleep(LOOK_EVERY);
            let content = crate::files::read(&self.file).ok();
            // A file that is being written must not pass for one without policies.
            let has_settled = content == last_seen;
            last_seen = content;
            if !has_settled || last_seen == self.content {
                continue;
            }
            self.content = last_seen.clone();

            match Config::load(
                self.flags.clone(),
                |name| std::env::var(name).ok(),
                Some(&self.file),
            ) {
                Ok(config) => put_in_force(config, stores),
                Err(errors) => {
                    warn!("keeping the earlier policies: {}", errors.join("; "));
                    for store in stores {
                        store.note_refused_policies();
                    }
                }
            }
        }
    }
}

fn put_in_force(config: Config, stores: &[Arc<Store>]) {
    let policies: usize = config
        .clusters
        .iter()
        .map(|cluster| cluster.policies.len())
        .sum();
    info!(
        policies,
        "reloaded the policies; any other change needs a restart"
    );
    for cluster in config.clusters {
        if let Some(store) = stores
            .iter()
            .find(|store| store.name() == cluster.name.as_deref())
        {
            store.set_policies(cluster.policies);
        }
    }
}
