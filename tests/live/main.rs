//! The real binary against real Apache Kafka. This is one test program, so that its tests can share
//! brokers.

mod api;
mod broker_log;
mod dashboards;
mod departures;
mod deploy;
mod faults;
mod findings;
mod fixtures;
mod lag;
mod lifecycle;
mod logins;
mod losses;
mod moves;
mod page;
mod policies;
mod polling;
mod rebalances;
mod seconds;
mod secured;
mod shards;
mod status;
mod support;
mod web;
