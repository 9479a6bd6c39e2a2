//! The values of flags that several verbs have.

use super::verb::Args;
use crate::config::time;
use crate::error::Result;

/// `500ms`, `30s`, `1m30s`, `2h` or seconds, as milliseconds.
pub fn time_flag(args: &Args, flag: &str) -> Result<Option<u64>> {
    args.parsed(flag, "a time such as 500ms, 30s, 5m or a number of seconds", |text| {
        let ms = time::milliseconds(text)?;
        (0.0..1e15).contains(&ms).then_some(ms.ceil() as u64)
    })
}

/// The value of `--lines`.
pub fn lines_flag(args: &Args) -> Result<Option<usize>> {
    args.parsed("lines", "a number of lines, or all", |text| {
        if text == "all" { Some(usize::MAX) } else { text.parse().ok() }
    })
}
