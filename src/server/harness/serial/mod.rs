//! A serial line as a source. One run lasts through any number of unpluggings.
//!
//! Threads open and close the device. While it is there, only its own events wake the loop; while
//! it is away, it is tried a few times a second.

mod breaks;
mod device;

use std::io;
use std::os::fd::AsFd;

use breaks::Breaks;
use device::{Comeback, Opened};

use crate::config::definition::Definition;
use crate::error::{Code, Context, Error, Result};
use crate::keeper::{Key, OUT_OF_ROOM};
use crate::server::clients::Caller;
use crate::server::reactor::{Channel, HarnessId, Pending, Port, Reactor, Task};
use crate::server::services::Services;
use crate::server::snapshot::{self, Inherited, Kept};
use crate::text;

const RETRY_MS: u64 = 250;

pub struct Serial {
    id: HarnessId,
    state: State,
    /// `None` until it has been open.
    comeback: Option<Comeback>,
    ending: Option<Ending>,
    /// A read has found that the device has gone.
    has_hung_up: bool,
    /// Why the last try to open it again failed.
    obstacle: Option<String>,
    /// Lines for the screen. They go before the next read, so there are never many.
    notes: String,
    breaks: Breaks,
}

enum State {
    Away { retry_at: u64 },
    Opening(Option<Pending<Result<Opened>>>),
    Connected(Channel),
    Closing(Option<Pending<()>>),
    Ended,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    /// What has been written gets some time to leave.
    Gentle,
    Abrupt,
}

/// What its harness must act on.
pub enum News {
    /// The outcome of the first try to open it.
    Started(Result<()>),
    /// With how much input was still on its way.
    Closed { queued: usize },
}

pub fn not_connected(name: &str) -> Error {
    let message = format!("the device of {name} is not connected");
    Error::new(Code::NotRunning, message).next("plug it in; `harness describe` says more")
}

impl Serial {
    pub fn new(id: HarnessId) -> Self {
        Self {
            id,
            state: State::Away { retry_at: 0 },
            comeback: None,
            ending: None,
            has_hung_up: false,
            obstacle: None,
            notes: String::new(),
            breaks: Breaks::default(),
        }
    }

    pub fn channel(&self) -> Option<&Channel> {
        if let State::Connected(channel) = &self.state { Some(channel) } else { None }
    }

    pub fn channel_mut(&mut self) -> Option<&mut Channel> {
        if let State::Connected(channel) = &mut self.state { Some(channel) } else { None }
    }

    pub fn has_begun(&self) -> bool {
        self.comeback.is_some()
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.state, State::Ended)
    }

    /// It has been unplugged, and is waited for.
    pub fn is_disconnected(&self) -> bool {
        self.has_begun() && self.ending.is_none() && self.channel().is_none()
    }

    pub fn problem(&self) -> Option<String> {
        let obstacle = self.obstacle.as_ref().map(|it| format!(": {it}")).unwrap_or_default();
        self.is_disconnected().then(|| format!("it is disconnected{obstacle}"))
    }

    pub fn has_notes(&self) -> bool {
        !self.notes.is_empty()
    }

    pub fn take_notes(&mut self) -> String {
        std::mem::take(&mut self.notes)
    }

    fn note(&mut self, words: &str) {
        self.notes += &format!("[harness: {}]\r\n", text::inert(words));
    }

    /// Like `end`, it takes effect in the next `advance`.
    pub fn hang_up(&mut self) {
        self.has_hung_up = true;
    }

    pub fn end(&mut self, ending: Ending) {
        self.ending = Some(ending);
    }

    /// A caller is answered when the break is over.
    pub fn send_break(
        &mut self,
        name: &str,
        caller: Option<&Caller>,
        reactor: &Reactor,
    ) -> Result<()> {
        let State::Connected(channel) = &mut self.state else { return Err(not_connected(name)) };
        self.breaks.ask(caller, channel, Task::Harness(self.id), reactor)
    }

    /// When it next needs a turn.
    pub fn due(&self) -> Option<u64> {
        match self.state {
            State::Away { .. } | State::Connected(_) if self.ending.is_some() => Some(0),
            State::Away { retry_at } => Some(retry_at),
            State::Connected(_) if self.has_hung_up => Some(0),
            State::Connected(_) => self.breaks.due(),
            State::Opening(_) | State::Closing(_) | State::Ended => None,
        }
    }

    /// Takes a step, if one is due. `name` is the harness's.
    pub fn advance(
        &mut self,
        name: &str,
        definition: &Definition,
        services: &mut Services,
    ) -> Option<News> {
        let device = definition.serial.as_ref()?.text();
        match &mut self.state {
            State::Away { .. } if self.ending.is_some() => self.state = State::Ended,
            State::Away { retry_at } if services.now() >= *retry_at => {
                let (definition, last) = (definition.clone(), self.comeback);
                let open = move || device::open(&definition, last);
                let work = services.reactor.workers().run(Task::Harness(self.id), open);
                self.state = State::Opening(Some(work));
            }
            State::Opening(work) => match Pending::take(work) {
                Some(outcome) => return self.take_opened(outcome, &device, services),
                // If that open ever returns, its thread closes the device.
                None if self.ending == Some(Ending::Abrupt) => self.state = State::Ended,
                None => {}
            },
            State::Connected(_) if self.ending.is_some() || self.has_hung_up => {
                return self.close(name, &device, services);
            }
            State::Connected(channel) => {
                let error = self.breaks.advance(name, channel, services)?;
                if !self.has_notes() {
                    self.note(&error.message);
                }
            }
            State::Closing(work) => {
                Pending::take(work)?;
                self.state = State::Away { retry_at: 0 };
            }
            State::Away { .. } | State::Ended => {}
        }
        None
    }

    fn take_opened(
        &mut self,
        outcome: Result<Opened>,
        device: &str,
        services: &mut Services,
    ) -> Option<News> {
        let is_first = !self.has_begun();
        let outcome = outcome.and_then(|Opened { port, comeback }| {
            let watched = services.reactor.watch(port, Port::Source(self.id));
            let failed = || format!("cannot watch {device}");
            self.state =
                State::Connected(watched.or_next(Code::SpawnFailed, failed, OUT_OF_ROOM)?);
            self.comeback = Some(comeback);
            services.keeper.mark(Key::Harness(self.id.0));
            Ok(())
        });
        self.obstacle = outcome.as_ref().err().map(|error| error.message.clone());
        if outcome.is_err() {
            self.state = State::Away { retry_at: services.now() + RETRY_MS };
        } else if !is_first {
            self.note(&format!("{device} is back"));
        }
        is_first.then_some(News::Started(outcome))
    }

    /// At once, even after an unplugging: while the old device is open, the new one gets another name.
    fn close(&mut self, name: &str, device: &str, services: &mut Services) -> Option<News> {
        let channel = self.channel()?;
        let queued = channel.queued();
        let copy = channel.as_fd().try_clone_to_owned();
        // The channel goes first, so that the thread's close is the later one.
        self.state = State::Away { retry_at: 0 };
        if let Ok(port) = copy {
            let drains = self.ending == Some(Ending::Gentle);
            let close = move || device::close(port, drains);
            let work = services.reactor.workers().run(Task::Harness(self.id), close);
            self.state = State::Closing(Some(work));
        }
        services.keeper.mark(Key::Harness(self.id.0));
        self.breaks.abandon(&not_connected(name), &mut services.clients);
        if std::mem::take(&mut self.has_hung_up) && self.ending.is_none() {
            if self.comeback == Some(Comeback::Never) {
                self.end(Ending::Abrupt);
                self.note(&format!("{device} has closed"));
            } else {
                self.note(&format!("{device} has gone; waiting for it"));
            }
        }
        Some(News::Closed { queued })
    }

    /// An open or a close that is under way ends with this process.
    pub fn save(&self, kept: &mut Kept) -> snapshot::Serial {
        snapshot::Serial {
            port: self.channel().map(|channel| channel.save(kept)),
            comeback: self.comeback.map(|comeback| match comeback {
                Comeback::Always => snapshot::Comeback::Always,
                Comeback::OnceRelinked(made_at) => snapshot::Comeback::OnceRelinked(made_at),
                Comeback::Never => snapshot::Comeback::Never,
            }),
            is_ending: self.ending.is_some(),
            notes: self.notes.clone(),
            break_callers: self.breaks.save(),
        }
    }

    pub fn restore(
        saved: snapshot::Serial,
        id: HarnessId,
        reactor: &Reactor,
        inherited: &mut Inherited,
    ) -> io::Result<Self> {
        let mut serial = Self::new(id);
        if let Some(port) = saved.port {
            serial.state = State::Connected(reactor.restore(port, Port::Source(id), inherited)?);
        }
        serial.comeback = saved.comeback.map(|comeback| match comeback {
            snapshot::Comeback::Always => Comeback::Always,
            snapshot::Comeback::OnceRelinked(made_at) => Comeback::OnceRelinked(made_at),
            snapshot::Comeback::Never => Comeback::Never,
        });
        serial.ending = saved.is_ending.then_some(Ending::Gentle);
        serial.notes = saved.notes;
        serial.breaks = Breaks::restore(saved.break_callers);
        Ok(serial)
    }
}
