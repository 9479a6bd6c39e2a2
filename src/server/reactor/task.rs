//! Who gets turns, and which descriptors wake them.

use mio::Token;

/// No number is used twice, so a late event or timer finds nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct HarnessId(pub usize);

/// A viewer goes by its connection's, since a connection has one at most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConnectionId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Task {
    /// Signals, new connections and the server's own deadlines.
    Server,
    /// News from the keeper, and what waits to be sent to it.
    Keeper,
    Connection(ConnectionId),
    Harness(HarnessId),
    Viewer(ConnectionId),
}

/// What a descriptor is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Port {
    Signals,
    Listener,
    Keeper,
    Connection(ConnectionId),
    Source(HarnessId),
    Log(HarnessId),
    Tty(ConnectionId),
}

/// A token is an id times this, plus the kind of port.
const KINDS: usize = 6;

impl Port {
    pub fn task(self) -> Task {
        match self {
            Self::Signals | Self::Listener => Task::Server,
            Self::Keeper => Task::Keeper,
            Self::Connection(id) => Task::Connection(id),
            Self::Source(id) | Self::Log(id) => Task::Harness(id),
            Self::Tty(id) => Task::Viewer(id),
        }
    }

    pub(super) fn token(self) -> Token {
        let (kind, id) = match self {
            Self::Signals => (0, 0),
            Self::Listener => (1, 0),
            Self::Keeper => (1, 1),
            Self::Connection(id) => (2, id.0),
            Self::Source(id) => (3, id.0),
            Self::Log(id) => (4, id.0),
            Self::Tty(id) => (5, id.0),
        };
        Token(id * KINDS + kind)
    }

    pub(super) fn of_token(Token(token): Token) -> Self {
        let id = token / KINDS;
        match token % KINDS {
            0 => Self::Signals,
            1 if id == 0 => Self::Listener,
            1 => Self::Keeper,
            2 => Self::Connection(ConnectionId(id)),
            3 => Self::Source(HarnessId(id)),
            4 => Self::Log(HarnessId(id)),
            _ => Self::Tty(ConnectionId(id)),
        }
    }
}
