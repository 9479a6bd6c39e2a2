//! Writing escape sequences.

/// Writes `CSI`, the values with semicolons between them, and `end`.
pub fn csi(out: &mut Vec<u8>, start: &str, values: &[usize], end: &str) {
    out.extend_from_slice(b"\x1b[");
    out.extend_from_slice(start.as_bytes());
    for (index, &value) in values.iter().enumerate() {
        if index > 0 {
            out.extend_from_slice(b";");
        }
        number(out, value);
    }
    out.extend_from_slice(end.as_bytes());
}

pub fn go_to(out: &mut Vec<u8>, row: usize, col: usize) {
    csi(out, "", &[row + 1, col + 1], "H");
}

/// Appends a decimal number. Replaying history writes many, and `fmt` is slow at it.
pub fn number(out: &mut Vec<u8>, value: usize) {
    let digit = |value: usize| b'0' + (value % 10) as u8;
    match value {
        ..10 => out.push(digit(value)),
        10..100 => out.extend_from_slice(&[digit(value / 10), digit(value)]),
        _ => {
            if value >= 1000 {
                number(out, value / 1000);
            }
            out.extend_from_slice(&[digit(value / 100), digit(value / 10), digit(value)]);
        }
    }
}

/// The OSC with this body.
pub fn command(body: &str) -> String {
    format!("\x1b]{body}\x07")
}

pub fn write_title(out: &mut Vec<u8>, title: &str) {
    out.extend_from_slice(command(&format!("2;{title}")).as_bytes());
}
