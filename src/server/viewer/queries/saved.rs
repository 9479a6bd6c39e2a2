//! A terminal's queries, to and from a snapshot.

use super::{Delivery, Entry, Queries, Query, Role};
use crate::escape::reply::{self, IDENTITY};
use crate::limits::OPEN_QUERIES;
use crate::server::reactor::HarnessId;
use crate::server::snapshot::{self, QueryRole};

impl Queries {
    /// What is ready must have been taken.
    pub fn save(&self) -> snapshot::Queries {
        let save = |entry: &Entry| {
            let Query { topic, answer, certain, teaches } = entry.query.clone();
            let role = match entry.role {
                Role::Open => QueryRole::Open,
                Role::Fence => QueryRole::Fence,
                Role::Theme => QueryRole::Theme,
                Role::Dropped => QueryRole::Dropped,
            };
            let (held, span) = (entry.held.clone(), (entry.span.start, entry.span.end));
            let fate = snapshot::Fate { window: entry.window.0, role, topic, teaches, held, span };
            (snapshot::Query { text: answer, certain, fate: Some(fate) }, entry.asked)
        };
        let open = self.entries.iter().map(save).collect();
        snapshot::Queries { open, late: 0, deadline: None }
    }

    /// An earlier server has only counted the replies to drop, and has kept `relayed` apart. All
    /// else of its is for the window in `focus`.
    pub fn restore(
        saved: snapshot::Queries,
        relayed: Vec<(usize, Vec<u8>)>,
        ready: Delivery,
        now: u64,
    ) -> Self {
        let focus = ready.0;
        let entry = |window, role, query, held, asked| Entry {
            window,
            role,
            query,
            held,
            asked,
            span: 0..0,
        };
        let identity = |window, role, held| entry(window, role, Query::about(IDENTITY), held, now);
        let late =
            (0..saved.late.min(OPEN_QUERIES)).map(|_| identity(focus, Role::Dropped, vec![]));
        let relayed =
            relayed.into_iter().map(|(id, held)| identity(HarnessId(id), Role::Fence, held));
        let open =
            saved.open.into_iter().map(|(snapshot::Query { text, certain, fate }, asked)| {
                let topic = reply::topic(text.as_bytes());
                let query = Query { topic, answer: text, certain, teaches: false };
                let Some(snapshot::Fate { window, role, topic, teaches, held, span }) = fate else {
                    return entry(focus, Role::Open, query, Vec::new(), asked);
                };
                let role = match role {
                    QueryRole::Open => Role::Open,
                    QueryRole::Fence => Role::Fence,
                    QueryRole::Theme => Role::Theme,
                    QueryRole::Dropped => Role::Dropped,
                };
                let query = Query { topic, teaches, ..query };
                Entry { span: span.0..span.1, ..entry(HarnessId(window), role, query, held, asked) }
            });
        let entries = late.chain(relayed).chain(open).collect();
        Self { entries, ready: vec![ready], reader: Some(focus), ..Self::default() }
    }
}
