//! One result, and where it came from.

pub struct Saved {
    pub key: String,
    pub value: String,
    /// `None` for a value that was handed in.
    pub run: Option<Run>,
    /// Microseconds, so that results of one second have an order.
    pub unix_us: u64,
}

pub struct Run {
    pub command: Vec<String>,
    pub status: u8,
}

impl Saved {
    /// Whether an answer may rely on it. A failed run may have printed half a value, or an error.
    pub fn is_ground(&self) -> bool {
        self.run.as_ref().is_none_or(|run| run.status == 0)
    }

    pub fn source(&self) -> &'static str {
        if self.run.is_some() { "run" } else { "saved" }
    }

    pub fn unix_s(&self) -> u64 {
        self.unix_us / 1_000_000
    }
}
