//! What a command can mean.

use super::words::Word;
use crate::config::bytes::Bytes;
use crate::protocol::{Backtick, Zombie};
use crate::session::{Axis, Command, Direction};

#[derive(Clone, Debug, PartialEq)]
pub enum Order {
    /// It has no meaning here.
    Nothing,
    Set(Setting),
    Open(NewWindow),
    /// By its number or its title.
    Select(String),
    Next,
    Previous,
    /// The window that was shown before.
    Other,
    Regions(Regions),
    Layouts(Layouts),
    /// Without a value, a title, a number or a name is told.
    Title(Option<String>),
    Number(Option<u32>),
    /// Adds this to the number.
    MoveNumber(i32),
    /// Changes numbers with the next window, or the previous.
    Bump {
        is_onward: bool,
    },
    /// Numbers the windows anew from 0, with no gaps.
    Collapse,
    SessionName(Option<String>),
    Windows,
    /// A format string for each window.
    EachWindow(String),
    /// The window's cursor and size.
    Info,
    Scrollback(usize),
    /// A format string.
    Echo(String),
    /// A message that is only for a terminal.
    Wall(String),
    Stuff(Bytes),
    /// The names of registers, of which `.` is what was copied.
    Paste(Word),
    /// A command for each window that fits.
    At(String, Vec<Word>),
    Kill,
    Quit,
    Detach,
    /// On a serial line.
    Break,
    Redisplay,
    Clear,
    Reset,
    /// With no value, these two go the other way.
    Monitor(Option<bool>),
    Silence(Option<bool>),
    SilenceAfter(u32),
    /// The next key is taken as after the prefix, or from a class of `bind -c`.
    Prefix(Option<String>),
    /// Opens the prompt with this text in it.
    Ask(String),
    /// One of our own, which means the same.
    Viewer(Command),

    /// These read or write files. With none, a buffer is in the `bufferfile`.
    Source(Bytes),
    Hardcopy {
        history: bool,
        file: Option<Bytes>,
    },
    ReadRegister(u8, Option<Bytes>),
    WriteBuffer(Option<Bytes>),
    RemoveBuffer,
    /// With no value, the other way.
    Log(Option<bool>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Setting {
    Folder(Bytes),
    Shell(Bytes),
    ShellTitle(String),
    Term(String),
    Scrollback(usize),
    Variable(Bytes, Option<Bytes>),
    Logs(bool),
    LogFile(String),
    HardcopyFolder(Bytes),
    AppendsHardcopies(bool),
    BufferFile(Option<Bytes>),
    Monitors(bool),
    WatchesSilence(bool),
    SilenceWait(u32),
    ActivityMessage(String),
    BellMessage(String),
    MessageWait(u32),
    DynamicTitles(bool),
    Zombie(Option<Zombie>),
    AutoDetach(bool),
    MarkKeys(Vec<(char, char)>),
    Register(u8, Bytes),
    Escape(String, String),
    Bind {
        key: String,
        line: String,
        table: Table,
    },
    /// Where or whether the line is shown, and its format. What is `None` stays as it is.
    Hardstatus(Option<Place>, Option<String>),
    Caption(Option<bool>, Option<String>),
    DefaultStatus(String),
    Rendition(String),
    AlertRendition(String, String),
    AttributeColour(char, String),
    /// One with no program is taken away.
    Backtick(Backtick),
}

/// When a binding counts.
#[derive(Clone, Debug, PartialEq)]
pub enum Table {
    AfterPrefix,
    Always,
    Class(String),
}

/// A layout is named by its number or its title.
#[derive(Clone, Debug, PartialEq)]
pub enum Layouts {
    New(Option<String>),
    Save(Option<String>),
    Select(String),
    /// The one to start with.
    Attach(String),
    Next,
    Previous,
    Remove(Option<String>),
    Title(String),
    AutoSave(bool),
    Show,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    Nowhere,
    First,
    Last,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NewWindow {
    pub title: Option<String>,
    /// It takes the first that is free from this one on.
    pub number: Option<u32>,
    pub term: Option<String>,
    pub scrollback: Option<usize>,
    pub logs: bool,
    /// Empty for a shell.
    pub argv: Vec<Bytes>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Regions {
    Split(Axis),
    Next,
    Previous,
    First,
    Last,
    Towards(Direction),
    Remove,
    Only,
    /// Gives the regions beside the one in focus the same size as it.
    Even,
    /// With no axis, along the one that it can.
    Resize(Option<Axis>, Amount),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Amount {
    pub value: i32,
    pub is_relative: bool,
    pub is_percent: bool,
}
