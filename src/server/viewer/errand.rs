//! An `attach` that was typed inside a harness, and has moved that harness's viewer.
//!
//! Its client waits as if it were attached: for the end of the program, for the viewer's return, or
//! for its detach.

use crate::server::reactor::{ConnectionId, HarnessId};
use crate::server::snapshot;

#[derive(Clone)]
pub struct Errand {
    pub client: ConnectionId,
    pub viewer: ConnectionId,
    /// Where the command was typed.
    pub from: HarnessId,
    pub to: HarnessId,
    /// Of `to`.
    pub name: String,
}

impl Errand {
    pub fn save(&self) -> snapshot::Errand {
        let Self { client, viewer, from, to, name } = self.clone();
        snapshot::Errand { client: client.0, viewer: viewer.0, from: from.0, to: to.0, name }
    }

    pub fn restore(snapshot::Errand { client, viewer, from, to, name }: snapshot::Errand) -> Self {
        let (client, viewer) = (ConnectionId(client), ConnectionId(viewer));
        Self { client, viewer, from: HarnessId(from), to: HarnessId(to), name }
    }
}
