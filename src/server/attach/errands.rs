//! The end of an `attach` that has moved a viewer; see `viewer/errand.rs`.

use crate::keeper::Key;
use crate::protocol::Close;
use crate::server::services::Services;
use crate::server::viewer::Errand;

/// Their commands return as from a detach.
pub fn finish(services: &mut Services, is_over: impl Fn(&Errand) -> bool) {
    for Errand { client, name, .. } in services.viewers.take_errands(is_over) {
        services.clients.send_close(client, &Close { name, ..Close::default() });
        services.keeper.mark(Key::Server);
    }
}
