//! Counts and times, as both runners write them.

/// `3 passed` as its two parts.
pub fn counted(text: &str) -> Option<(u64, &str)> {
    let (count, what) = text.split_once(' ')?;
    Some((count.parse().ok()?, what))
}

/// `61.02s` in milliseconds.
pub fn milliseconds(text: &str) -> Option<u64> {
    let number = text.strip_suffix('s')?;
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let thousandths: u64 = format!("{fraction}000").get(..3)?.parse().ok()?;
    whole.parse::<u64>().ok()?.checked_mul(1000)?.checked_add(thousandths)
}
