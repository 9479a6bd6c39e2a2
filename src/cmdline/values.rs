//! The values of flags that several verbs have.

use super::verb::Args;
use crate::error::Result;

/// `500ms`, `30s`, `5m`, `2h` or seconds, as milliseconds.
pub fn time_flag(args: &Args, flag: &str) -> Result<Option<u64>> {
    args.parsed(flag, "a time such as 500ms, 30s, 5m or a number of seconds", |text| {
        let units = [("ms", 1.0), ("s", 1e3), ("m", 6e4), ("h", 3.6e6), ("", 1e3)];
        let (number, unit) =
            units.iter().find_map(|(suffix, unit)| Some((text.strip_suffix(suffix)?, unit)))?;
        let ms = number.parse::<f64>().ok()? * unit;
        (0.0..1e15).contains(&ms).then_some(ms.ceil() as u64)
    })
}

/// The value of `--lines`.
pub fn lines_flag(args: &Args) -> Result<Option<usize>> {
    args.parsed("lines", "a number of lines, or all", |text| {
        if text == "all" { Some(usize::MAX) } else { text.parse().ok() }
    })
}
