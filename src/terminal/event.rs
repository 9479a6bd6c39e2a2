//! What output asks for besides a change of the screen. The emulator's owner decides who hears.

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Reply(Reply),
    /// Under `Watch::relays`, a sequence that only a terminal can act on, or can answer.
    Relay {
        sequence: String,
        is_query: bool,
    },
    Bell,
    /// A desktop notification: OSC 9, 99 or 777.
    Notification,
    /// The title may have changed: it was set, popped or reset.
    Title,
}

/// What the terminal would answer to a query.
#[derive(Clone, Debug, PartialEq)]
pub struct Reply {
    pub text: String,
    /// Every terminal answers this query, so silence means that the link is dead.
    pub certain: bool,
}

/// Events that have not been taken yet. Most are flags, so a flood takes no memory.
#[derive(Default)]
pub struct Pending {
    /// Replies and relays.
    pub in_order: Vec<Event>,
    pub bell: bool,
    pub notification: bool,
    pub title: bool,
}

impl Pending {
    pub fn into_events(self) -> Vec<Event> {
        let mut events = self.in_order;
        if self.bell {
            events.push(Event::Bell);
        }
        if self.notification {
            events.push(Event::Notification);
        }
        if self.title {
            events.push(Event::Title);
        }
        events
    }
}
