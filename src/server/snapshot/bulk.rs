//! Bytes that may come to megabytes, such as a queue. See `Kept::bulk` and `Inherited::bytes`.

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, MapAccess, SeqAccess};
use serde::{Deserialize, Deserializer, Serialize};

use crate::config::bytes::Bytes;
use crate::terminal::Extent;

#[derive(Serialize)]
#[serde(untagged)]
pub enum Bulk {
    /// In the JSON itself. Versions 1 and 2 and the keeper's records have only this.
    Inline(Bytes),
    /// Among the file's raw bytes.
    Raw(Extent),
}

impl Bulk {
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Inline(bytes) => bytes.0.is_empty(),
            Self::Raw(extent) => extent.length == 0,
        }
    }
}

impl Default for Bulk {
    fn default() -> Self {
        Self::Inline(Bytes::default())
    }
}

/// A derived one would first gather an array of bytes, at 32 times its size.
impl<'de> Deserialize<'de> for Bulk {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Visitor)
    }
}

struct Visitor;

impl<'de> de::Visitor<'de> for Visitor {
    type Value = Bulk;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("bytes, or their place in the file")
    }

    fn visit_str<E>(self, text: &str) -> Result<Bulk, E> {
        Ok(Bulk::Inline(Bytes(text.into())))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Bulk, A::Error> {
        Bytes::deserialize(SeqAccessDeserializer::new(items)).map(Bulk::Inline)
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Bulk, A::Error> {
        Extent::deserialize(MapAccessDeserializer::new(fields)).map(Bulk::Raw)
    }
}
