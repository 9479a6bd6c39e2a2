//! serde_json, used in the way that makes the least code: size is resident memory here.
//!
//! Read directly, each type brings its own copy of the parser. So text is parsed once into a
//! `Value`, and types are filled from that by the small reader below. Likewise `object!` makes one
//! call where `json!` would spell out every insertion.

use serde::de::{self, DeserializeOwned, DeserializeSeed, Error as _, Visitor};
use serde::{Deserializer, Serialize};
use serde_json::{Error, Map, Value};

/// A JSON object from literal keys and serialisable values.
macro_rules! object {
    ($($key:literal: $value:expr),* $(,)?) => {
        $crate::json::object_of(&[$(($key, &$value)),*])
    };
}
pub(crate) use object;

pub trait ToJson {
    fn to_json(&self) -> Value;
}

impl<T: Serialize> ToJson for T {
    /// Our types hold only what JSON can say.
    #[inline(never)]
    fn to_json(&self) -> Value {
        serde_json::to_value(self).unwrap_or_default()
    }
}

#[inline(never)]
pub fn object_of(fields: &[(&str, &dyn ToJson)]) -> Value {
    let mut object = Map::new();
    for (key, value) in fields {
        object.insert((*key).into(), value.to_json());
    }
    object.into()
}

#[inline(never)]
pub fn parse(text: &[u8]) -> Result<Value, Error> {
    serde_json::from_slice(text)
}

/// Unknown fields are ignored.
pub fn read<T: DeserializeOwned>(value: &Value) -> Result<T, Error> {
    T::deserialize(Reader(value))
}

pub fn from_text<T: DeserializeOwned>(text: &[u8]) -> Result<T, Error> {
    read(&parse(text)?)
}

#[derive(Clone, Copy)]
struct Reader<'a>(&'a Value);

impl Reader<'_> {
    #[inline(never)]
    fn wrong(self, wanted: &str) -> Error {
        Error::custom(format_args!("expected {wanted}"))
    }
}

macro_rules! whole_numbers {
    ($($method:ident)*) => {$(
        #[inline(never)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            match (self.0.as_u64(), self.0.as_i64()) {
                (Some(number), _) => visitor.visit_u64(number),
                (_, Some(number)) => visitor.visit_i64(number),
                _ => Err(self.wrong("a whole number")),
            }
        }
    )*};
}

macro_rules! the_same_as {
    ($target:ident: $($method:ident($($unused:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $(_: $unused,)* visitor: V) -> Result<V::Value, Error> {
            self.$target(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Reader<'de> {
    type Error = Error;

    #[inline(never)]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.0.deserialize_any(visitor)
    }

    #[inline(never)]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_str(self.0.as_str().ok_or_else(|| self.wrong("a string"))?)
    }

    #[inline(never)]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    #[inline(never)]
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(Items(self.0.as_array().ok_or_else(|| self.wrong("an array"))?.iter()))
    }

    /// The fields are looked up by name and handed over in order, which spares each type the code
    /// that would match names.
    #[inline(never)]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let object = self.0.as_object().ok_or_else(|| self.wrong("an object"))?;
        let mut fields = Fields { object, names: names.iter(), current: "" };
        visitor.visit_seq(&mut fields).map_err(|error| fields.blame(error))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_enum(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    whole_numbers!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);
    whole_numbers!(deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64);
    the_same_as!(deserialize_str: deserialize_string() deserialize_char() deserialize_identifier());
    the_same_as!(deserialize_seq: deserialize_tuple(usize) deserialize_tuple_struct(&str, usize));
    serde::forward_to_deserialize_any!(bool f32 f64 bytes byte_buf unit unit_struct map ignored_any);
}

struct Items<'a>(std::slice::Iter<'a, Value>);

impl<'de> de::SeqAccess<'de> for Items<'de> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        self.0.next().map(|item| seed.deserialize(Reader(item))).transpose()
    }
}

struct Fields<'a> {
    object: &'a Map<String, Value>,
    names: std::slice::Iter<'static, &'static str>,
    current: &'static str,
}

impl<'a> Fields<'a> {
    #[inline(never)]
    fn advance(&mut self) -> &'a Value {
        self.current = self.names.next().unwrap_or(&"");
        self.object.get(self.current).unwrap_or(&Value::Null)
    }

    #[inline(never)]
    fn blame(&self, error: Error) -> Error {
        match self.object.get(self.current).is_none_or(Value::is_null) {
            true => Error::custom(format_args!("{} is missing", self.current)),
            false => Error::custom(format_args!("{}: {error}", self.current)),
        }
    }
}

impl<'de> de::SeqAccess<'de> for Fields<'de> {
    type Error = Error;

    /// A field that is null or absent is `None` if it can be, and else has its default, if any.
    #[inline(never)]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let value = self.advance();
        match seed.deserialize(Reader(value)) {
            Err(_) if value.is_null() => Ok(None),
            outcome => outcome.map(Some),
        }
    }
}

/// A variant is its name, or an object with that one key.
impl<'de> de::EnumAccess<'de> for Reader<'de> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Error> {
        let (name, contents) = match self.0.as_object().and_then(|object| object.iter().next()) {
            Some((name, contents)) => (name.as_str(), contents),
            None => (self.0.as_str().ok_or_else(|| self.wrong("a name"))?, &Value::Null),
        };
        Ok((seed.deserialize(de::value::StrDeserializer::<Error>::new(name))?, Reader(contents)))
    }
}

impl<'de> de::VariantAccess<'de> for Reader<'de> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        Ok(())
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_seq(visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_struct("", names, visitor)
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;

    #[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
    enum Shape {
        #[default]
        Point,
        Line(i32),
        Box {
            sides: (u8, u8),
        },
    }

    #[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
    struct Sample {
        needed: String,
        #[serde(default)]
        usual: u16,
        maybe: Option<f64>,
        #[serde(default)]
        shapes: Vec<Shape>,
    }

    #[test]
    fn what_serde_json_writes_is_read_back() {
        let shapes = vec![Shape::Point, Shape::Line(-1), Shape::Box { sides: (2, 3) }];
        let sample = Sample { needed: "é".into(), usual: 7, maybe: Some(1.5), shapes };
        assert_eq!(read::<Sample>(&sample.to_json()).unwrap(), sample);
    }

    #[test]
    fn absent_fields_have_defaults_and_mistakes_name_their_field() {
        let least = read::<Sample>(&object! { "needed": "", "maybe": 2, "unknown": [1] });
        assert_eq!(least.unwrap(), Sample { maybe: Some(2.0), ..Sample::default() });
        let complaint = |value| read::<Sample>(&value).unwrap_err().to_string();
        assert_eq!(complaint(object! { "usual": 1 }), "needed is missing");
        assert_eq!(
            complaint(object! { "needed": "", "usual": "x" }),
            "usual: expected a whole number"
        );
        assert!(
            complaint(object! { "needed": "", "usual": 70_000 })
                .starts_with("usual: invalid value")
        );
    }
}
