//! The regexes that users give to `wait --for` and to the pager's search.

use std::ops::Range;

use crate::error::{Error, Result};
use crate::limits::{COMPILED_REGEX_BYTES, REGEX_BYTES};

#[derive(Debug)]
pub struct Pattern {
    regex: regex_lite::Regex,
}

impl Pattern {
    /// Fails with a usage error if the text is no regex, or is over a limit.
    pub fn new(source: &str) -> Result<Self> {
        if source.len() > REGEX_BYTES {
            return Err(bad(&format!("it is longer than {REGEX_BYTES} bytes")).next("shorten it"));
        }
        let regex = regex_lite::RegexBuilder::new(source).size_limit(COMPILED_REGEX_BYTES).build();
        Ok(Self { regex: regex.map_err(|error| bad(&error.to_string()))? })
    }

    /// The pattern as the user wrote it.
    pub fn as_str(&self) -> &str {
        self.regex.as_str()
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.regex.is_match(text)
    }

    /// The byte ranges of the matches, which do not overlap.
    pub fn find_iter(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        self.regex.find_iter(text).map(|found| found.range())
    }
}

/// A pattern that matches exactly this text.
pub fn escape(text: &str) -> String {
    regex_lite::escape(text)
}

fn bad(why: &str) -> Error {
    Error::usage(format!("bad regex: {why}"))
        .next("put a backslash before any of \\.+*?()|[]{}^$ that is text")
}
