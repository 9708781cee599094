//! Prometheus's text format, written without building a series in memory.

use std::collections::BTreeMap;

use prometheus::{Encoder, TextEncoder};

use super::Family;
use crate::core::base::time::{Span, WallTime};
use crate::hosts::Hosts;

/// A series' value. No kind needs floating point to be written.
#[derive(Clone, Copy)]
pub enum Value {
    Whole(i64),
    Seconds(Span),
    Thousandths(i64),
}

pub fn whole(number: impl TryInto<i64>) -> Value {
    Value::Whole(number.try_into().unwrap_or(i64::MAX))
}

pub fn timestamp(at: WallTime) -> Value {
    Value::Seconds(Span::from_millis(at.unix_millis()))
}

/// Writes the series of one family at a time.
#[derive(Default)]
pub struct Writer {
    pub hosts: Hosts,
    out: Vec<u8>,
    /// The line so far: the name, and the labels that the next series share, each followed by a
    /// comma.
    stem: Vec<u8>,
    /// The family's labels, of which `depth` are in the stem.
    names: Vec<&'static str>,
    depth: usize,
    /// Held back until the first series, as a family without series is left out.
    header: String,
}

impl Writer {
    pub fn reserve(&mut self, bytes: usize) {
        self.out.reserve(bytes);
    }

    /// Bytes since the last `take`.
    pub fn written(&self) -> usize {
        self.out.len()
    }

    pub fn take(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.out)
    }

    /// On Linux, the default registry holds the process collector and nothing else.
    pub fn process_metrics(&mut self) {
        TextEncoder
            .encode(&prometheus::gather(), &mut self.out)
            .ok();
    }

    pub fn begin(&mut self, family: &Family) {
        let Family { name, help, .. } = family;
        self.header = format!("# HELP {name} {help}\n# TYPE {name} {}\n", family.kind());
        self.names = family.all_labels();
    }

    /// Call it before each cluster's series of the family.
    pub fn begin_cluster(&mut self, family: &Family, constant: &BTreeMap<String, String>) {
        self.stem = format!("{}{{", family.name).into();
        self.depth = 0;
        for (label, value) in constant {
            push_label(&mut self.stem, label, value);
        }
    }

    /// Fixes the next label for the series that `write` adds, so that it is escaped once.
    pub fn under(&mut self, value: &str, write: impl FnOnce(&mut Self)) {
        let length = self.stem.len();
        push_label(&mut self.stem, self.names[self.depth], value);
        self.depth += 1;
        write(self);
        self.depth -= 1;
        self.stem.truncate(length);
    }

    /// `values` are those of the remaining labels. An unknown value gives no series.
    pub fn series(&mut self, values: &[&str], value: impl Into<Option<Value>>) {
        let Some(value) = value.into() else { return };
        self.begin_line(values.len());
        for (name, value) in self.names[self.depth..].iter().zip(values) {
            push_label(&mut self.out, name, value);
        }
        self.end_labels(value);
    }

    /// For labels that the family does not declare.
    pub fn labelled(&mut self, labels: &BTreeMap<String, String>, value: Value) {
        self.begin_line(0);
        for (name, value) in labels {
            push_label(&mut self.out, name, value);
        }
        self.end_labels(value);
    }

    fn end_labels(&mut self, value: Value) {
        // This is the last label's comma, or the opening brace if there is no label.
        let last = self.out.pop();
        if last == Some(b',') {
            self.out.push(b'}');
        }
        end_line(&mut self.out, value);
    }

    /// For a last label that is a number, and so needs no escaping. Most series come this way.
    pub fn numbered(&mut self, series: impl IntoIterator<Item = (i32, Option<Value>)>) {
        let length = self.stem.len();
        self.stem
            .extend_from_slice(self.names[self.depth].as_bytes());
        self.stem.extend_from_slice(b"=\"");
        for (label, value) in series {
            let Some(value) = value else { continue };
            self.begin_line(1);
            push_number(&mut self.out, label.into());
            self.out.extend_from_slice(b"\"}");
            end_line(&mut self.out, value);
        }
        self.stem.truncate(length);
    }

    #[inline]
    fn begin_line(&mut self, labels_left: usize) {
        debug_assert_eq!(self.depth + labels_left, self.names.len());
        if !self.header.is_empty() {
            self.out
                .extend_from_slice(std::mem::take(&mut self.header).as_bytes());
        }
        self.out.extend_from_slice(&self.stem);
    }
}

#[inline]
fn end_line(line: &mut Vec<u8>, value: Value) {
    line.push(b' ');
    match value {
        Value::Whole(number) => push_number(line, number),
        Value::Seconds(length) => push_thousandths(line, length.as_millis()),
        Value::Thousandths(number) => push_thousandths(line, number),
    }
    line.push(b'\n');
}

#[inline]
fn push_thousandths(line: &mut Vec<u8>, number: i64) {
    push_number(line, number / 1000);
    let rest = (number % 1000).abs();
    if rest != 0 {
        line.extend([b'.', digit(rest / 100), digit(rest / 10), digit(rest)]);
        while line.pop_if(|last| *last == b'0').is_some() {}
    }
}

#[inline]
fn push_number(line: &mut Vec<u8>, number: i64) {
    // Most partitions' numbers and lags are short, and copying them costs more than making them.
    match number {
        0..10 => line.push(digit(number)),
        10..100 => line.extend([digit(number / 10), digit(number)]),
        _ => line.extend_from_slice(itoa::Buffer::new().format(number).as_bytes()),
    }
}

/// The last one of a number that is not negative.
fn digit(number: i64) -> u8 {
    b'0' + (number % 10) as u8
}

fn push_label(line: &mut Vec<u8>, name: &str, value: &str) {
    line.extend_from_slice(name.as_bytes());
    line.extend_from_slice(b"=\"");
    if value
        .bytes()
        .any(|byte| matches!(byte, b'\\' | b'"' | b'\n'))
    {
        let escaped = value
            .replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace('\n', "\\n");
        line.extend_from_slice(escaped.as_bytes());
    } else {
        line.extend_from_slice(value.as_bytes());
    }
    line.extend_from_slice(b"\",");
}
