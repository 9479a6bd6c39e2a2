//! Lines of several harnesses, each under its name.

use serde_json::{Value, json};

use super::stream::{Entry, What};
use crate::cmdline::output;
use crate::config::bytes::Bytes;
use crate::error::Result;
use crate::sys::clock;
use crate::text;

/// SGR parameters. Red is left out, since it would read as an error.
const COLOURS: [&str; 10] = ["36", "33", "32", "35", "34", "96", "93", "92", "95", "94"];

pub struct Printer {
    pub names: Vec<String>,
    pub is_coloured: bool,
    pub as_json: bool,
}

pub fn restart_words(at_us: u64, code: Option<i32>) -> String {
    let [year, month, day, _, hour, minute, second] = clock::local_at(at_us / 1_000_000);
    let time = format!("{year}-{:02}-{day:02} {hour:02}:{minute:02}:{second:02}", month + 1);
    match code {
        Some(code) => format!("restarted at {time}, after exit {code}"),
        None => format!("restarted at {time}, by a new server"),
    }
}

pub fn missed_words(lines: u64) -> String {
    format!(
        "{lines} lines left history before they could be read; `run --log` or `run --wait` loses none"
    )
}

impl Printer {
    /// In the order of their times. JSON is one array, or a line for each if more may follow.
    pub fn print(&self, mut entries: Vec<Entry>, is_all: bool) -> Result<()> {
        entries.sort_by_key(|entry| entry.at_us);
        if self.as_json {
            let mut values = entries.into_iter().map(|entry| self.json(entry));
            return match is_all {
                true => output::json(&values.collect::<Value>()),
                false => values.try_for_each(|value| output::json(&value)),
            };
        }
        let labels = self.labels();
        let mut out = Vec::new();
        for Entry { from, at_us, what } in entries {
            let text = match what {
                What::Line(text) => text,
                What::Restart(code) => self.mark(from, &restart_words(at_us, code)),
                What::End(code) => self.mark(from, &format!("ended with exit {code}")),
            };
            out.extend_from_slice(labels[from].as_bytes());
            out.extend((!text.is_empty()).then_some(b' '));
            out.extend(text);
            out.push(b'\n');
        }
        output::print(out)
    }

    fn json(&self, Entry { from, at_us, what }: Entry) -> Value {
        let time = (at_us > 0).then(|| text::timestamp(at_us / 1_000_000));
        let name = &self.names[from];
        match what {
            What::Line(text) => {
                json!({ "name": name, "time": time, "kind": "line", "text": Bytes(text) })
            }
            What::Restart(code) => {
                json!({ "name": name, "time": time, "kind": "restart", "code": code })
            }
            What::End(code) => json!({ "name": name, "time": time, "kind": "end", "code": code }),
        }
    }

    /// A project that all of them are in is left out.
    fn labels(&self) -> Vec<String> {
        let shared = self.names.first().and_then(|name| name.split_inclusive('/').next());
        let is_shared =
            |it: &&str| it.ends_with('/') && self.names.iter().all(|name| name.starts_with(it));
        let start = shared.filter(is_shared).map_or(0, str::len);
        let names: Vec<String> =
            self.names.iter().map(|name| text::inert(&name[start..])).collect();
        let width = names.iter().map(|name| text::width(name)).max().unwrap_or(0);
        let label = |(from, name): (usize, &String)| {
            self.colour(from, format!("{} |", text::fit(name, width)))
        };
        names.iter().enumerate().map(label).collect()
    }

    fn mark(&self, from: usize, words: &str) -> Vec<u8> {
        self.colour(from, format!("--- {words} ---")).into_bytes()
    }

    fn colour(&self, from: usize, text: String) -> String {
        match self.is_coloured {
            true => format!("\x1b[{}m{text}\x1b[0m", COLOURS[from % COLOURS.len()]),
            false => text,
        }
    }
}
