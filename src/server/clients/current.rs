//! A frame that takes more than one turn. Its connection is not heard meanwhile.

use std::sync::Arc;
use std::vec;

use super::caller::Caller;
use super::outbox::Piece;
use crate::protocol::frame::Frame;
use crate::protocol::message::Message;
use crate::server::reactor::{HarnessId, Pending};

pub struct Current {
    /// No stage has changed anything, so a successor takes the frame from its start.
    pub frame: Arc<Frame>,
    pub stage: Stage,
}

pub enum Stage {
    /// It is large, and is being read on a thread.
    Parsing(Option<Pending<Message>>),
    /// It can be carried out, unless its harness is replaying a log.
    Parsed(Box<Message>),
    Listing(Listing),
}

/// The answer to a `list`, so far.
pub struct Listing {
    pub caller: Caller,
    pub brief: bool,
    pub rest: vec::IntoIter<HarnessId>,
    /// Once the whole list has proved too large: among how many a frame is shared.
    pub shares: Option<usize>,
    pub pieces: Vec<Piece>,
    pub bytes: usize,
    pub values: usize,
}
