//! The end of ssh's stderr. Its status is 255 for every failure, so only this tells them apart.

use std::borrow::Cow;

const KEPT_BYTES: usize = 2048;
/// ssh's words for a login that would fail again, and might lock the account if it did.
const REFUSALS: [&str; 4] = [
    "Permission denied",
    "Host key verification failed",
    "authentication failures",
    "Authentication failed",
];

/// How the lines start that ssh adds after a proxy or a jump host has said what went wrong.
const CONSEQUENCES: [&str; 3] =
    ["stdio forwarding failed", "kex_exchange_identification:", "Connection closed by UNKNOWN"];

pub fn is_refused_login(reason: &str) -> bool {
    // The system's own "Permission denied" comes from a firewall, or a network that is not up yet.
    !reason.contains("connect to host") && REFUSALS.iter().any(|words| reason.contains(words))
}

#[derive(Default)]
pub struct LastWords(Vec<u8>);

impl LastWords {
    pub fn add(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
        self.0.drain(..self.0.len().saturating_sub(KEPT_BYTES));
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.0)
    }

    /// The line that best says why ssh ended.
    pub fn reason(&self) -> String {
        let text = self.text();
        let lines = || text.lines().rev().map(str::trim).filter(|line| !line.is_empty());
        let is_cause = |line: &&str| {
            !line.starts_with("Warning:") && !CONSEQUENCES.iter().any(|it| line.starts_with(it))
        };
        let refusal = lines().find(|line| is_refused_login(line));
        let line = refusal.or_else(|| lines().find(is_cause)).or_else(|| lines().next());
        line.unwrap_or("ssh ended").trim_start_matches("ssh: ").trim_end_matches('.').to_owned()
    }
}
