//! `NAME@HOST`.

use std::fmt::{self, Display};

use crate::config::hosts;
use crate::protocol::Info;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Address {
    /// Empty for the host itself.
    pub name: String,
    /// `None` for this machine.
    pub host: Option<String>,
}

impl Address {
    pub fn here(name: &str) -> Self {
        Self { name: name.into(), host: None }
    }

    pub fn of(info: &Info) -> Self {
        Self { name: info.name.clone(), host: info.host.clone() }
    }

    pub fn is(&self, info: &Info) -> bool {
        self.name == info.name && self.host == info.host
    }

    /// Both a label and a host can hold an `@`. The longest of the `known` hosts that fits decides,
    /// and otherwise the first `@`.
    pub fn parse(word: &str, known: &[String]) -> Self {
        let splits = || word.match_indices('@').map(|(at, _)| (&word[..at], &word[at + 1..]));
        let is_known = |(_, host): &(&str, &str)| known.iter().any(|it| it == host);
        match splits().find(is_known).or_else(|| splits().next()) {
            Some((name, host)) if !name.is_empty() && hosts::flaw(host).is_none() => {
                Self { name: name.into(), host: Some(host.into()) }
            }
            _ => Self::here(word),
        }
    }
}

impl Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.host {
            Some(host) if self.name.is_empty() => f.write_str(host),
            Some(host) => write!(f, "{}@{host}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_known_host_decides_where_a_word_is_split() {
        let known = ["pi".to_owned(), "root@pi".to_owned()];
        for (word, name, host) in [
            ("web@box", "web", Some("box")),
            ("work:1@me@box", "work:1", Some("me@box")),
            ("mail@home@pi", "mail@home", Some("pi")),
            ("web@root@pi", "web", Some("root@pi")),
            ("web@ssh://me@box:22", "web", Some("ssh://me@box:22")),
            ("web@-F", "web@-F", None),
            ("web@a b", "web@a b", None),
            ("web@", "web@", None),
            ("@box", "@box", None),
        ] {
            let address = Address::parse(word, &known);
            assert_eq!((address.name.as_str(), address.host.as_deref()), (name, host));
            assert_eq!(address.to_string(), word);
        }
    }
}
