//! What output asks for besides a change of the screen. The emulator's owner decides who hears.

use std::collections::VecDeque;
use std::rc::Rc;

use crate::escape::status::Record;

/// Of more signals than this in one turn, the earlier ones tell nothing that anyone could see.
const SIGNALS_KEPT: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Reply(Reply),
    Question(Question),
    /// The program has turned these on.
    Reports(Report),
    /// Under `Watch::relays`, a sequence that only a terminal can act on.
    Relay(String),
    /// The program asks whether OSC 7501 is known. It is, whatever the terminal.
    StatusQuery,
    Signal(Signal),
    /// The number of a viewer whose output has come here; see `escape/probe.rs`.
    Probe(u32),
    /// A terminal that has been passed these bytes may show an image that no erase takes away.
    KittyImage,
    Bell,
    /// The text of the latest desktop notification: OSC 9, 99 or 777.
    Notification(String),
    /// The title may have changed: it was set, popped or reset.
    Title,
}

/// What tells of the program's activity.
#[derive(Clone, Debug, PartialEq)]
pub enum Signal {
    /// The records of OSC 7501 have changed, and this one leads.
    Status(Option<Rc<Record>>),
    Title(String),
    /// A shell's marks: a prompt begins, a command does, or one has ended with this status.
    Prompt,
    Command,
    Finished(Option<i32>),
}

/// What the terminal would answer to a query.
#[derive(Clone, Debug, PartialEq)]
pub struct Reply {
    pub text: String,
    /// Every terminal answers this query, so silence means that the link is dead.
    pub certain: bool,
}

/// A query that only a real terminal can answer.
#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    /// The topic by which its reply is known; see `escape/reply.rs`.
    pub topic: String,
    /// What asks it of a painted terminal. It is empty if that one's reply would not be true.
    pub sequence: String,
    /// What to say with no terminal, perhaps nothing. `None` if an earlier terminal's reply will do.
    pub answer: Option<String>,
}

/// What a terminal sends unasked, under a mode.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Report {
    Focus,
    Size,
}

/// Events that have not been taken yet. Most are flags, so a flood takes no memory.
#[derive(Default)]
pub struct Pending {
    /// Those of which each one counts: replies, questions, relays and the like.
    pub in_order: Vec<Event>,
    signals: VecDeque<Signal>,
    pub kitty_image: bool,
    pub bell: bool,
    pub notification: Option<String>,
    pub title: bool,
}

impl Pending {
    pub fn signal(&mut self, signal: Signal) {
        if self.signals.len() == SIGNALS_KEPT {
            self.signals.pop_front();
        }
        self.signals.push_back(signal);
    }

    pub fn into_events(self) -> Vec<Event> {
        let mut events = self.in_order;
        events.extend(self.signals.into_iter().map(Event::Signal));
        if self.kitty_image {
            events.push(Event::KittyImage);
        }
        if self.bell {
            events.push(Event::Bell);
        }
        events.extend(self.notification.map(Event::Notification));
        if self.title {
            events.push(Event::Title);
        }
        events
    }
}
