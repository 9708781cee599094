//! What to ask Kafka next and when, the shape of its answers, and when start-up is over.

pub mod layout;
pub mod observation;
pub mod polls;
pub mod probes;
pub mod readiness;
pub mod replay;
pub mod sampling;
pub mod survey;
