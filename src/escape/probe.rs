//! An OSC that no terminal knows. A viewer's terminal is sent one, to learn whether its output
//! finds a way back to the harness that it shows.

pub const CODE: usize = 5138;

pub fn sequence(number: u32) -> String {
    format!("\x1b]{CODE};{number}\x1b\\")
}
