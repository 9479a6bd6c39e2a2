//! The tokens of viewers that may come back, as one does after a dropped link. A client makes one up
//! for its attach, and gives it again to go on from the row that its terminal had reached.

/// Enough for every dropped link that may still come back.
const OLDER_KEPT: usize = 16;

/// Each with that row, the latest first. The row is `None` for a viewer that has yet to come.
#[derive(Default)]
pub struct Tokens(Vec<(String, Option<u64>)>);

impl Tokens {
    pub fn remember(&mut self, token: String, line: Option<u64>) {
        self.0.truncate(OLDER_KEPT);
        self.0.insert(0, (token, line));
    }

    pub fn has(&self, token: &str) -> bool {
        self.0.iter().any(|(other, _)| other == token)
    }

    /// Forgets a token. Returns the row that its viewer had reached, if it ever came.
    pub fn take(&mut self, token: &str) -> Option<u64> {
        let at = self.0.iter().position(|(other, _)| other == token)?;
        self.0.remove(at).1
    }

    pub fn save(&self) -> Vec<(String, Option<u64>)> {
        self.0.clone()
    }

    pub fn restore(saved: Vec<(String, Option<u64>)>) -> Self {
        Self(saved)
    }
}
