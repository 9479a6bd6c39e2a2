//! A length of time as people write it, in a flag or a file: `500ms`, `1m30s` or a number of seconds.
//!
//! The number may be negative, infinite or NaN. Each caller has its own range to hold it to.

pub fn seconds(text: &str) -> Option<f64> {
    parse(text, 1.0)
}

pub fn milliseconds(text: &str) -> Option<f64> {
    parse(text, 1e3)
}

/// It counts in the caller's unit, in which a second is `second`, so nothing is rounded twice.
fn parse(mut text: &str, second: f64) -> Option<f64> {
    if let Ok(number) = text.parse::<f64>() {
        return Some(number * second);
    }
    let units = [("ms", second / 1e3), ("s", second), ("m", 60.0 * second), ("h", 3600.0 * second)];
    let mut sum = 0.0;
    loop {
        let (number, rest) = text.split_at(text.find(['s', 'm', 'h'])?);
        let (rest, unit) =
            units.iter().find_map(|(name, unit)| Some((rest.strip_prefix(name)?, unit)))?;
        sum += number.trim().parse::<f64>().ok()? * unit;
        if rest.is_empty() {
            return Some(sum);
        }
        text = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_seconds_or_numbers_with_units() {
        for text in ["90", "9e1", "90s", "90 s", "1.5m", "9e4ms", "1m30s", "1m 29s 1000ms"] {
            assert_eq!((seconds(text), milliseconds(text)), (Some(90.0), Some(9e4)), "{text}");
        }
        assert_eq!(seconds("2h"), Some(7200.0));
        for text in ["", "s", "soon", "1m30", "5min", "5ss", "1d", "5S", "1,5s", "1 5s", "5é"] {
            assert_eq!(seconds(text), None, "{text}");
        }
    }
}
