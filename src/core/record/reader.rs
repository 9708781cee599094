//! Kafka's primitive encodings, read without copying.

use super::Error;
use crate::core::base::TopicId;
use crate::core::base::time::{BrokerTime, Span};

pub type Result<T> = std::result::Result<T, Error>;

/// What is left of a key or a value.
#[derive(Clone)]
pub struct Reader<'a> {
    bytes: &'a [u8],
    /// Flexible versions use varint lengths, and end every struct with tagged fields.
    flexible: bool,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self {
            bytes,
            flexible: false,
        }
    }

    pub fn set_flexible(&mut self, flexible: bool) {
        self.flexible = flexible;
    }

    fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.bytes.split_off(..length).ok_or(Error::Malformed)
    }

    fn fixed<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (head, rest) = self.bytes.split_first_chunk().ok_or(Error::Malformed)?;
        self.bytes = rest;
        Ok(*head)
    }

    pub fn i8(&mut self) -> Result<i8> {
        self.fixed().map(i8::from_be_bytes)
    }

    pub fn i16(&mut self) -> Result<i16> {
        self.fixed().map(i16::from_be_bytes)
    }

    pub fn i32(&mut self) -> Result<i32> {
        self.fixed().map(i32::from_be_bytes)
    }

    pub fn i64(&mut self) -> Result<i64> {
        self.fixed().map(i64::from_be_bytes)
    }

    /// `None` for the -1 that stands for no time.
    pub fn time(&mut self) -> Result<Option<BrokerTime>> {
        let time = BrokerTime::from_unix_millis(self.i64()?);
        Ok(time.is_set().then_some(time))
    }

    pub fn timeout(&mut self) -> Result<Span> {
        self.i32().map(|millis| Span::from_millis(millis.into()))
    }

    pub fn topic_id(&mut self) -> Result<Option<TopicId>> {
        self.fixed()
            .map(|bytes| TopicId::new(u128::from_be_bytes(bytes)))
    }

    pub fn varint(&mut self) -> Result<usize> {
        let mut value = 0u64;
        for shift in [0, 7, 14, 21, 28] {
            let [byte] = self.fixed()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return usize::try_from(value).map_err(|_| Error::Malformed);
            }
        }
        Err(Error::Malformed)
    }

    /// `None` is null. `classic` reads the length of a version that is not flexible.
    fn length(&mut self, classic: impl FnOnce(&mut Self) -> Result<i32>) -> Result<Option<usize>> {
        if self.flexible {
            Ok(self.varint()?.checked_sub(1))
        } else {
            Ok(usize::try_from(classic(self)?).ok())
        }
    }

    pub fn string_bytes(&mut self) -> Result<Option<&'a [u8]>> {
        self.length(|reader| reader.i16().map(i32::from))?
            .map(|length| self.take(length))
            .transpose()
    }

    pub fn skip_string(&mut self) -> Result<()> {
        self.string_bytes().map(drop)
    }

    pub fn nullable_string(&mut self) -> Result<Option<&'a str>> {
        self.string_bytes()?
            .map(|bytes| str::from_utf8(bytes).map_err(|_| Error::Malformed))
            .transpose()
    }

    pub fn string(&mut self) -> Result<&'a str> {
        self.nullable_string()?.ok_or(Error::Malformed)
    }

    /// Null reads as empty.
    pub fn bytes(&mut self) -> Result<&'a [u8]> {
        let length = self.length(Self::i32)?;
        self.take(length.unwrap_or(0))
    }

    /// Null reads as empty. The result grows only as items decode, so a false count allocates
    /// nothing.
    pub fn array<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        for _ in 0..self.length(Self::i32)?.unwrap_or(0) {
            items.push(item(self)?);
        }
        items.shrink_to_fit();
        Ok(items)
    }

    /// An array of structs whose tagged fields are of no use.
    pub fn structs<T>(&mut self, mut fields: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.array(|reader| {
            let item = fields(reader)?;
            reader.end_struct()?;
            Ok(item)
        })
    }

    /// Reads the tagged fields that end a struct, and returns tag 0: no other carries anything that
    /// lagtail needs.
    pub fn end_struct(&mut self) -> Result<Option<Self>> {
        let mut first = None;
        if self.flexible {
            for _ in 0..self.varint()? {
                let tag = self.varint()?;
                let size = self.varint()?;
                let bytes = self.take(size)?;
                if tag == 0 {
                    first = Some(Self {
                        bytes,
                        flexible: true,
                    });
                }
            }
        }
        Ok(first)
    }

    /// Ends a whole value. Leftover bytes mean another layout under the same version, as
    /// early-access releases wrote.
    pub fn finish(&mut self) -> Result<Option<Self>> {
        let first_tag = self.end_struct()?;
        if self.bytes.is_empty() {
            Ok(first_tag)
        } else {
            Err(Error::Malformed)
        }
    }
}
