//! What the emulator looks out for on behalf of a terminal that gets the same bytes, and that must
//! not simply be left to act on them. Feeding stops right after such a step.

#[derive(Clone, Copy, Debug, Default)]
pub struct Watch {
    /// The terminal has a status line below the screen; see `fence.rs`.
    pub fence: bool,
    /// Something must enter the terminal's scrollback before the next row does.
    pub history: bool,
    /// The terminal is painted, so what cannot be painted comes as `Event::Relay`.
    pub relays: bool,
}

/// What the last bytes that were fed do on a terminal with a status line, and not here.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spill {
    /// The status line is erased or out of date. Feeding goes on after this alone.
    pub status: bool,
    /// The scroll region reaches into the status line.
    pub margins: bool,
    /// The cursor may be in the status line.
    pub cursor: bool,
    /// The saved cursor was restored.
    pub restored: bool,
    /// The last step was a sequence like this, at which terminals copy the screen into their scrollback.
    pub clears: Option<&'static [u8]>,
    /// The last step placed a kitty image of this many rows, for which the screen has scrolled.
    pub image_rows: Option<u16>,
    /// Text or an image has gone astray, and only a repaint can mend it.
    pub astray: bool,
    /// For `Watch::history`: the last step is the first to add a row to it.
    pub scrolls: bool,
}
