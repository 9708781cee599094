//! Prometheus's text format, written without building a series in memory.

use std::collections::BTreeMap;

use super::Family;
use crate::core::Millis;

#[derive(Clone, Copy)]
pub enum Value {
    Whole(i64),
    Seconds(Millis),
}

pub fn whole(number: impl TryInto<i64>) -> Value {
    Value::Whole(number.try_into().unwrap_or(i64::MAX))
}

/// Writes the series of one family at a time.
#[derive(Default)]
pub struct Writer {
    pub out: Vec<u8>,
    /// The line so far: the name, and the labels that the next series share, each followed by a comma.
    stem: Vec<u8>,
    names: Vec<&'static str>,
    depth: usize,
    /// Held back until the first series, as a family without series is left out.
    header: String,
}

impl Writer {
    pub fn begin(&mut self, family: &Family, constant: &BTreeMap<String, String>) {
        let Family { name, help, .. } = family;
        self.header = format!("# HELP {name} {help}\n# TYPE {name} {}\n", family.kind());
        (self.stem, self.names, self.depth) = (format!("{name}{{").into(), family.all_labels(), 0);
        for (label, value) in constant.iter().filter(|_| name.starts_with("kafka_")) {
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
        debug_assert_eq!(self.depth + values.len(), self.names.len());
        let out = &mut self.out;
        if !self.header.is_empty() {
            out.extend_from_slice(std::mem::take(&mut self.header).as_bytes());
        }
        out.extend_from_slice(&self.stem);
        self.names[self.depth..].iter().zip(values).for_each(|(name, value)| push_label(out, name, value));
        if out.pop() == Some(b',') {
            out.push(b'}');
        }
        out.push(b' ');
        let mut digits = itoa::Buffer::new();
        match value {
            Value::Whole(number) => out.extend_from_slice(digits.format(number).as_bytes()),
            Value::Seconds(length) => {
                let length = length.max(0);
                out.extend_from_slice(digits.format(length / 1000).as_bytes());
                if length % 1000 != 0 {
                    out.push(b'.');
                    out.extend_from_slice(digits.format(1000 + length % 1000)[1..].trim_end_matches('0').as_bytes());
                }
            }
        }
        out.push(b'\n');
    }

    pub fn numbered(&mut self, label: i32, value: impl Into<Option<Value>>) {
        self.series(&[itoa::Buffer::new().format(label)], value);
    }
}

fn push_label(line: &mut Vec<u8>, name: &str, value: &str) {
    line.extend_from_slice(name.as_bytes());
    line.extend_from_slice(b"=\"");
    for byte in value.bytes() {
        match byte {
            b'\\' | b'"' => line.extend_from_slice(&[b'\\', byte]),
            b'\n' => line.extend_from_slice(b"\\n"),
            _ => line.push(byte),
        }
    }
    line.extend_from_slice(b"\",");
}
