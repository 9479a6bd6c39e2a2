//! Strings that need not be UTF-8: arguments, variables, paths, keys.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use serde::de::{self, Deserialize, Deserializer, SeqAccess};
use serde::{Serialize, Serializer};

/// In JSON, a string if it is UTF-8 and otherwise an array of bytes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bytes(pub Vec<u8>);

impl Bytes {
    pub fn of(text: impl AsRef<OsStr>) -> Self {
        Self(text.as_ref().as_bytes().to_vec())
    }

    /// `NAME=value`, as an environment holds it.
    pub fn assignment((name, value): (OsString, OsString)) -> Self {
        Self([name.as_bytes(), b"=", value.as_bytes()].concat())
    }

    pub fn os(&self) -> &OsStr {
        OsStr::from_bytes(&self.0)
    }

    pub fn path(&self) -> &Path {
        Path::new(self.os())
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.0)
    }
}

/// The two sides of an assignment.
pub fn name_and_value(assignment: &[u8]) -> Option<(&OsStr, &OsStr)> {
    let (name, value) = assignment.split_at(assignment.iter().position(|&byte| byte == b'=')?);
    Some((OsStr::from_bytes(name), OsStr::from_bytes(&value[1..])))
}

/// A variable that is empty counts as unset.
pub fn value_among<'a>(
    mut variables: impl Iterator<Item = (&'a OsStr, &'a OsStr)>,
    wanted: &str,
) -> Option<&'a OsStr> {
    variables.find(|(name, value)| *name == wanted && !value.is_empty()).map(|(_, value)| value)
}

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match str::from_utf8(&self.0) {
            Ok(text) => serializer.serialize_str(text),
            Err(_) => serializer.serialize_bytes(&self.0),
        }
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Visitor)
    }
}

struct Visitor;

impl<'de> de::Visitor<'de> for Visitor {
    type Value = Bytes;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a string or an array of bytes")
    }

    fn visit_str<E>(self, text: &str) -> Result<Bytes, E> {
        Ok(Bytes(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Bytes, A::Error> {
        let mut bytes = Vec::new();
        while let Some(byte) = items.next_element()? {
            bytes.push(byte);
        }
        Ok(Bytes(bytes))
    }
}
