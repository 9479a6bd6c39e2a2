//! Minting a scratchpad's name, and finding the harness that a NAME means.

use crate::config::bytes::Bytes;
use crate::error::{Code, Error, Result};
use crate::limits::LABEL_COLS;
use crate::text;

const SLUG_LENGTH: usize = 40;
const SUFFIX_LENGTH: u32 = 4;

/// Lower-case letters and digits, with single dashes between them.
pub fn clean(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = words.take(SLUG_LENGTH).collect::<Vec<_>>().join("-").to_ascii_lowercase();
    slug.truncate(SLUG_LENGTH);
    match slug.trim_end_matches('-') {
        "" => "scratch".into(),
        slug => slug.into(),
    }
}

/// A file's name for a harness or a session, which no other name leads to.
pub fn file_name(name: &str, extension: &str) -> String {
    format!("{}-{}.{extension}", clean(name), text::digest(name.as_bytes(), 16))
}

pub fn slug_of(argv: &[Bytes]) -> String {
    let program = argv.first().and_then(|program| program.path().file_name()).unwrap_or_default();
    let words = [program.to_string_lossy()].into_iter().chain(argv.iter().skip(1).map(Bytes::text));
    clean(&words.collect::<Vec<_>>().join(" "))
}

/// The slug with a suffix made from `random`, or the next one that is free.
pub fn mint(slug: &str, random: u32, is_taken: impl Fn(&str) -> bool) -> String {
    let name = |number: u64| {
        let digit = |place| char::from_digit((number / 36_u64.pow(place) % 36) as u32, 36);
        format!("{slug}-{}", (0..SUFFIX_LENGTH).filter_map(digit).collect::<String>())
    };
    (u64::from(random)..).map(name).find(|name| !is_taken(name)).unwrap_or_default()
}

/// A scratchpad's name without its suffix.
pub fn slug_in(name: &str) -> &str {
    name.rsplit_once('-').map_or(name, |(slug, _)| slug)
}

/// Whether two scratchpads, each given by its `--name` and its command, are one to `--reuse`. Their
/// slugs cannot tell: cleaning makes the same of `сайт` and `база`.
pub fn is_same(one: (Option<&str>, &[Bytes]), other: (Option<&str>, &[Bytes])) -> bool {
    match (one, other) {
        ((Some(one), _), (Some(other), _)) => one == other,
        ((None, one), (None, other)) => one == other,
        ((Some(name), _), (None, argv)) | ((None, argv), (Some(name), _)) => name == slug_of(argv),
    }
}

pub struct Candidate<'a> {
    pub name: &'a str,
    /// Its name is a slug and a suffix.
    pub is_minted: bool,
    pub label: Option<&'a str>,
    /// Its program's, and its session's.
    pub pids: [Option<i32>; 2],
    pub running: bool,
}

/// How freely a NAME may be read.
#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    /// For removal: never a guess among several.
    Strict,
    /// Among several with one slug, the one that is running.
    Usual,
    /// For verbs that only look: a unique prefix too.
    Loose,
}

impl Reading {
    pub fn without_prefixes(self) -> Self {
        if self == Self::Loose { Self::Usual } else { self }
    }
}

/// The two parts of `SESSION:N`.
pub fn split_number(name: &str) -> Option<(&str, u32)> {
    let (session, digits) = name.rsplit_once(':')?;
    let number = digits.parse().ok().filter(|_| !digits.starts_with('+'))?;
    Some((session, number))
}

/// A label as it is kept. An empty one is none.
pub fn label(text: &str) -> Option<String> {
    // Characters with no width count too.
    let start: String = text.chars().take(4 * LABEL_COLS).collect();
    Some(text::cut(&start, LABEL_COLS)).filter(|label| !label.is_empty())
}

/// The same from `rename`. It may not look like a window's number, or `rm` could take the wrong one.
pub fn new_label(text: &str) -> Result<Option<String>> {
    let label = label(text.trim());
    match label.as_deref().filter(|label| split_number(label).is_some()) {
        Some(label) => Err(Error::usage(format!("the label '{label}' would be read as SESSION:N"))
            .next("give one that does not end in a colon and a number")),
        None => Ok(label),
    }
}

pub fn ambiguous<'a>(name: &str, found: impl Iterator<Item = &'a str>) -> Error {
    let message = format!("'{name}' could be any of {}", found.collect::<Vec<_>>().join(", "));
    Error::new(Code::AmbiguousName, message).next("give the full name")
}

/// Returns the place among the candidates.
pub fn resolve(name: &str, reading: Reading, all: &[Candidate]) -> Result<usize> {
    let by_slug = |c: &Candidate| c.is_minted && slug_in(c.name) == name || c.label == Some(name);
    // As screen's `-ls` shows it: `PID.NAME`.
    let by_pid = |c: &Candidate| {
        name.split_once('.').is_some_and(|(pid, rest)| {
            pid.parse().is_ok_and(|pid| c.pids.contains(&Some(pid)))
                && rest == c.label.unwrap_or(c.name)
        })
    };
    let by_prefix =
        |c: &Candidate| reading == Reading::Loose && !name.is_empty() && c.name.starts_with(name);
    let rules: [&dyn Fn(&Candidate) -> bool; 4] =
        [&|c| c.name == name, &by_slug, &by_pid, &by_prefix];
    for (index, rule) in rules.into_iter().enumerate() {
        let found: Vec<usize> = (0..all.len()).filter(|&at| rule(&all[at])).collect();
        let running: Vec<usize> = found.iter().copied().filter(|&at| all[at].running).collect();
        match (found.as_slice(), running.as_slice()) {
            ([], _) => {}
            ([only], _) => return Ok(*only),
            (_, [only]) if index == 1 && reading != Reading::Strict => return Ok(*only),
            _ => return Err(ambiguous(name, found.iter().map(|&at| all[at].name))),
        }
    }
    let like: Vec<&str> = all.iter().map(|c| c.name).filter(|other| other.contains(name)).collect();
    let error = Error::new(Code::UnknownHarness, format!("no harness is named '{name}'"));
    Err(error.next(match like.as_slice() {
        [only] => {
            format!("did you mean {}? `harness list` shows them all", text::shell_quote(only))
        }
        _ => "see `harness list`".into(),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slugs_are_clean_and_short() {
        let argv = ["/usr/bin/Python3", "-m", "http.server"].map(Bytes::of);
        assert_eq!(slug_of(&argv), "python3-m-http-server");
        assert_eq!(clean("日本語 !"), "scratch");
        assert_eq!(clean(&"abc ".repeat(30)), "abc-".repeat(10).trim_end_matches('-'));
    }

    #[test]
    fn minting_passes_over_names_that_are_taken() {
        assert_eq!(mint("pad", 35, |_| false), "pad-z000");
        assert_eq!(mint("pad", 35, |name| name == "pad-z000"), "pad-0100");
    }
}
