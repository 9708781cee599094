//! Kafka Connect's connectors and their tasks.

use schemars::JsonSchema;
use serde::Serialize;

use crate::core::base::Name;
use crate::core::record::connect::ConnectStatus;
use crate::store::Store;

/// The reply of the `connectors` route, by name. It is empty unless a status topic can be read.
#[derive(Serialize, JsonSchema)]
pub struct ConnectorList {
    pub connectors: Vec<Connector>,
}

#[derive(Serialize, JsonSchema)]
pub struct Connector {
    pub name: Name,
    #[serde(flatten)]
    pub status: ConnectStatus,
    pub tasks: Vec<Task>,
}

#[derive(Serialize, JsonSchema)]
pub struct Task {
    pub task: u32,
    #[serde(flatten)]
    pub status: ConnectStatus,
}

impl ConnectorList {
    pub fn of(store: &Store) -> Self {
        let connectors = store
            .connectors()
            .into_iter()
            .filter_map(|(name, connector)| {
                let tasks = connector.tasks().map(|(task, status)| Task {
                    task,
                    status: status.clone(),
                });
                Some(Connector {
                    name,
                    tasks: tasks.collect(),
                    status: connector.status?,
                })
            });
        Self {
            connectors: connectors.collect(),
        }
    }
}
