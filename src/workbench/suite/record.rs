//! The report of a test run, as `latest.json` and `--json` have it.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub const VERSION: u64 = 1;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub version: u64,
    /// A runner's name, or `command`.
    pub runner: String,
    pub command: Vec<String>,
    pub workdir: String,
    pub fast: bool,
    pub returncode: u8,
    /// The signal that harness was sent during the run.
    pub interrupted: Option<String>,
    pub summary: String,
    #[serde(flatten)]
    pub counts: Counts,
    pub failed_lines: Vec<String>,
    pub failed_lines_omitted: u64,
    /// The runner's own figure, if it gave one.
    pub duration_s: f64,
    pub elapsed_s: f64,
    pub started_at: String,
    pub output_path: String,
    /// Fields that a later harness has added, which `--last --json` passes on.
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

/// All are `None` if the runner gave no summary.
#[derive(Default, Serialize, Deserialize)]
pub struct Counts {
    pub passed: Option<u64>,
    pub failed: Option<u64>,
    pub errors: Option<u64>,
    pub skipped: Option<u64>,
    pub deselected: Option<u64>,
    pub xfailed: Option<u64>,
    pub xpassed: Option<u64>,
    pub warnings: Option<u64>,
}

/// The one field that a stored report cannot do without: its default would mean success.
#[derive(Deserialize)]
pub struct Status {
    pub returncode: u8,
}

impl Report {
    /// With the keys sorted, as they are stored and printed.
    pub fn to_json(&self) -> Value {
        json!(self)
    }
}

impl Counts {
    /// Takes them in the order of `summary::Totals::counts`.
    pub fn of(counts: [u64; 8]) -> Self {
        let [passed, failed, errors, skipped, deselected, xfailed, xpassed, warnings] =
            counts.map(Some);
        Self { passed, failed, errors, skipped, deselected, xfailed, xpassed, warnings }
    }
}
