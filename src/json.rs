//! Reading typed data from JSON that someone else wrote.

use serde::de::{DeserializeOwned, Error as _};
use serde_json::{Error, Value};
use serde_path_to_error::Segment;

/// A field that is null counts as absent, and an unknown one is ignored. An error names its field.
pub fn read<T: DeserializeOwned>(value: &Value) -> Result<T, Error> {
    serde_path_to_error::deserialize(without_nulls(value)).map_err(|error| {
        let mut message = String::new();
        for segment in error.path() {
            if let Segment::Map { key } = segment {
                message += &format!("{key}: ");
            }
        }
        Error::custom(message + &in_plain_words(error.inner().to_string()))
    })
}

fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        Value::Object(fields) => {
            let given = fields.iter().filter(|(_, value)| !value.is_null());
            given.map(|(key, value)| (key.as_str(), without_nulls(value))).collect()
        }
        other => other.clone(),
    }
}

/// serde names Rust's types, which mean nothing to whoever wrote the JSON. It also quotes the
/// value, which may be a secret or very long.
fn in_plain_words(message: String) -> String {
    if let Some(field) = message.strip_prefix("missing field ") {
        return format!("{} is missing", field.trim_matches('`'));
    }
    let wrong_type = message.strip_prefix("invalid type: ");
    let wanted = match wrong_type.and_then(|rest| rest.rsplit_once(", expected ")) {
        Some((_, "a string" | "a character")) => "a string",
        Some((_, "a sequence")) => "an array",
        Some((_, "u8" | "u16" | "u32" | "u64" | "usize" | "i32" | "i64")) => "a whole number",
        Some((_, wanted)) if wanted.starts_with("struct ") => "an object",
        _ => return message,
    };
    format!("expected {wanted}")
}

#[cfg(test)]
mod tests {
    use serde::{Deserialize, Serialize};
    use serde_json::json;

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
        assert_eq!(read::<Sample>(&json!(sample)).unwrap(), sample);
    }

    #[test]
    fn fields_are_read_by_name() {
        #[derive(Deserialize)]
        struct Three {
            #[serde(alias = "first")]
            a: u16,
            b: u16,
            c: u16,
        }
        let Three { a, b, c } = read(&json!({ "c": 300, "a": 100, "b": 200 })).unwrap();
        assert_eq!([a, b, c], [100, 200, 300]);
    }

    #[test]
    fn absent_fields_have_defaults_and_mistakes_name_their_field() {
        let least = read::<Sample>(&json!({ "needed": "", "maybe": 2, "unknown": [1] }));
        assert_eq!(least.unwrap(), Sample { maybe: Some(2.0), ..Sample::default() });
        let complaint = |value| read::<Sample>(&value).unwrap_err().to_string();
        assert_eq!(complaint(json!({ "usual": 1 })), "needed is missing");
        assert_eq!(
            complaint(json!({ "needed": "", "usual": "x" })),
            "usual: expected a whole number"
        );
        assert!(
            complaint(json!({ "needed": "", "usual": 70_000 })).starts_with("usual: invalid value")
        );
    }
}
