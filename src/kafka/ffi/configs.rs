//! Requests for configurations.

use std::collections::BTreeMap;
use std::time::Duration;

use rdkafka::bindings::rd_kafka_ResourceType_t::*;
use rdkafka::bindings::*;

use super::Result;
use super::pointers::{Handle, c_string, children, outcome, text};
use super::request::{Pending, Reply, Request};
use crate::core::base::Name;
use crate::kafka::client::Client;

#[derive(Clone, Copy)]
pub enum ResourceKind {
    Topic,
    /// Named by its id. A request can name only one.
    Broker,
    Group,
}

/// Values by key.
pub type Config = BTreeMap<String, String>;

impl Client {
    /// Resources whose configurations are hidden are left out, as are keys that a broker lacks.
    pub fn describe_configs(
        &self,
        kind: ResourceKind,
        names: &[Name],
        keys: &[&str],
        timeout: Duration,
    ) -> Pending<Vec<(Name, Config)>> {
        let resources: Vec<_> = names
            .iter()
            .filter_map(|name| resource(kind, name, keys))
            .collect();
        let mut pointers: Vec<_> = resources.iter().map(Handle::pointer).collect();
        let count = pointers.len();

        let request = Request::new(self, timeout);
        // SAFETY: the array holds this many live resources, which are copied.
        unsafe {
            rd_kafka_DescribeConfigs(
                request.client(),
                pointers.as_mut_ptr(),
                count,
                request.options(),
                request.queue(),
            )
        };
        request.pending(read_configs)
    }
}

/// `None` for an empty name.
fn resource(
    kind: ResourceKind,
    name: &str,
    keys: &[&str],
) -> Option<Handle<rd_kafka_ConfigResource_t>> {
    let kind = match kind {
        ResourceKind::Topic => RD_KAFKA_RESOURCE_TOPIC,
        ResourceKind::Broker => RD_KAFKA_RESOURCE_BROKER,
        ResourceKind::Group => RD_KAFKA_RESOURCE_GROUP,
    };
    let name = c_string(name);
    // SAFETY: the name is copied. A new resource is ours, and belongs to no client.
    let resource = unsafe {
        Handle::new(
            rd_kafka_ConfigResource_new(kind, name.as_ptr()),
            rd_kafka_ConfigResource_destroy,
        )
    }?;
    // When describing, the entries only say which keys are wanted. Their values are not sent.
    for key in keys {
        let key = c_string(key);
        // SAFETY: the resource is live, and both strings are copied.
        unsafe {
            rd_kafka_ConfigResource_set_config(resource.pointer(), key.as_ptr(), c"".as_ptr())
        };
    }
    Some(resource)
}

fn read_configs(reply: &Reply) -> Result<Vec<(Name, Config)>> {
    // SAFETY: this is a result getter.
    let result = unsafe { reply.result(rd_kafka_event_DescribeConfigs_result) }?;
    // SAFETY: the result is of this kind, and owns its resources.
    let resources = unsafe { children(result, rd_kafka_DescribeConfigs_result_resources) };

    let mut configs = Vec::new();
    for resource in resources {
        // SAFETY: the resource is live.
        let error = unsafe { rd_kafka_ConfigResource_error(resource) };
        if outcome(error).is_err() {
            continue;
        }
        // SAFETY: the resource is live, and owns its name.
        let name = unsafe { text(rd_kafka_ConfigResource_name(resource)) };
        // SAFETY: it owns its entries too.
        let entries = unsafe { children(resource, rd_kafka_ConfigResource_configs) };
        configs.push((name.into(), entries.into_iter().map(read_entry).collect()));
    }
    Ok(configs)
}

fn read_entry(entry: &rd_kafka_ConfigEntry_t) -> (String, String) {
    // SAFETY: the entry is live, and owns its name.
    let key = unsafe { text(rd_kafka_ConfigEntry_name(entry)) };
    // SAFETY: it owns its value too.
    let value = unsafe { text(rd_kafka_ConfigEntry_value(entry)) };
    (key.into(), value.into())
}
