//! The settings that take one of a few words, and what each word stands for.

use tracing::Level;

use crate::core::base::rules::TieredTopics;
use crate::hosts::ShowHosts;
use crate::logging::LogFormat;
use crate::metrics::{Compat, LagLevel};

pub trait Choice: Copy + 'static {
    const WORDS: &[(&str, Self)];
}

/// Where committed offsets may come from.
#[derive(Clone, Copy, PartialEq)]
pub enum OffsetsSource {
    Auto,
    Tail,
    Poll,
}

/// Whether a probe may fetch a record.
#[derive(Clone, Copy, PartialEq)]
pub enum InspectRecords {
    Auto,
    Never,
}

/// A SASL mechanism.
#[derive(Clone, Copy)]
pub enum Mechanism {
    /// With its name in librdkafka.
    Password(&'static str),
    OAuthBearer,
    AwsIam,
    Gcp,
    Azure,
    Kerberos,
}

impl Choice for OffsetsSource {
    const WORDS: &[(&str, Self)] = &[
        ("auto", Self::Auto),
        ("tail", Self::Tail),
        ("poll", Self::Poll),
    ];
}

impl Choice for InspectRecords {
    const WORDS: &[(&str, Self)] = &[("auto", Self::Auto), ("never", Self::Never)];
}

impl Choice for Mechanism {
    const WORDS: &[(&str, Self)] = &[
        ("plain", Self::Password("PLAIN")),
        ("scram-sha256", Self::Password("SCRAM-SHA-256")),
        ("scram-sha512", Self::Password("SCRAM-SHA-512")),
        ("oauthbearer", Self::OAuthBearer),
        ("awsiam", Self::AwsIam),
        ("gcp", Self::Gcp),
        ("azure", Self::Azure),
        ("gssapi", Self::Kerberos),
    ];
}

impl Choice for TieredTopics {
    const WORDS: &[(&str, Self)] = &[
        ("skip", Self::Skip),
        ("strict", Self::Strict),
        ("probe", Self::Probe),
    ];
}

impl Choice for LagLevel {
    const WORDS: &[(&str, Self)] = &[
        ("partition", Self::Partition),
        ("topic", Self::Topic),
        ("group", Self::Group),
    ];
}

impl Choice for Compat {
    const WORDS: &[(&str, Self)] = &[
        ("kafka-lag-exporter", Self::KafkaLagExporter),
        ("alloy", Self::Alloy),
    ];
}

impl Choice for Level {
    const WORDS: &[(&str, Self)] = &[
        ("debug", Self::DEBUG),
        ("info", Self::INFO),
        ("warn", Self::WARN),
        ("error", Self::ERROR),
    ];
}

impl Choice for LogFormat {
    const WORDS: &[(&str, Self)] = &[("logfmt", Self::Logfmt), ("json", Self::Json)];
}

impl Choice for ShowHosts {
    const WORDS: &[(&str, Self)] = &[
        ("auto", Self::Auto),
        ("always", Self::Always),
        ("never", Self::Never),
    ];
}
