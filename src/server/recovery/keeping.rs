//! Bringing the keeper's records up to date.

use crate::keeper::{Key, Order};
use crate::server::handover;
use crate::server::parts::Server;
use crate::server::reactor::{ConnectionId, HarnessId};
use crate::server::services::Services;
use crate::server::snapshot;
use crate::terminal::Budget;

/// Making and sending a record, apart from painting a screen.
const RECORD_WORK: usize = 60_000;

#[derive(Default)]
pub struct Keeping {
    /// The server's own record as it was last sent. Many things can change it, and few do.
    server: Vec<u8>,
    is_ready: bool,
}

impl Keeping {
    /// Has every record written, since this loop may be of another build than the last.
    pub fn begin(server: &mut Server) -> Self {
        let Services { keeper, clients, viewers, .. } = &mut server.services;
        let harnesses = server.harnesses.all().map(|harness| harness.id().0);
        let keys = (harnesses.flat_map(|id| [Key::Harness(id), Key::Screen(id)]))
            .chain(clients.ids().map(|id| Key::Connection(id.0)))
            .chain(viewers.all().map(|viewer| Key::Viewer(viewer.connection.0)));
        for key in keys.chain([Key::Server, Key::Witness]) {
            keeper.mark_inherited(key);
        }
        Self::default()
    }

    pub fn advance(&mut self, server: &mut Server) {
        for id in server.services.clients.take_cut() {
            server.services.keeper.mark(Key::Connection(id.0));
        }
        let budget = &mut Budget::of_turn();
        while !budget.is_spent()
            && let Some(key) = server.services.keeper.next_stale()
        {
            budget.spend(RECORD_WORK);
            self.write(server, key, budget);
        }
        let Services { keeper, reactor, .. } = &mut server.services;
        if !self.is_ready && !keeper.has_stale() {
            self.is_ready = true;
            keeper.order(Order::Ready);
        }
        keeper.advance(reactor);
    }

    fn write(&mut self, server: &mut Server, key: Key, budget: &mut Budget) -> Option<()> {
        let Services { keeper, clients, viewers, witness, .. } = &mut server.services;
        match key {
            Key::Server => {
                let (bytes, kept) =
                    snapshot::write_record(|kept| handover::save_core(server, kept));
                if bytes != self.server {
                    server.services.keeper.keep(key, &bytes, kept.numbers());
                    self.server = bytes;
                }
            }
            Key::Witness => keeper.keep(key, b"", &[witness.descriptor()]),
            Key::Harness(id) => server.harnesses.get(HarnessId(id))?.keep(keeper),
            Key::Screen(id) => {
                server.harnesses.look_at(
                    HarnessId(id),
                    &mut server.services,
                    |harness, services| {
                        harness.keep_screen(services, budget);
                    },
                );
            }
            Key::Connection(id) => {
                let connection = clients.get(ConnectionId(id)).filter(|it| it.greeted)?;
                keeper.keep_value(key, |kept| connection.save_for_keeper(kept));
            }
            Key::Viewer(id) => {
                let viewer = viewers.get(ConnectionId(id))?;
                keeper.keep_value(key, |kept| viewer.save_for_keeper(kept));
            }
        }
        Some(())
    }
}
