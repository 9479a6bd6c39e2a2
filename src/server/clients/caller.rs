//! Who is owed an answer.

use serde_json::Value;

use crate::server::reactor::ConnectionId;
use crate::server::snapshot;

#[derive(Clone)]
pub struct Caller {
    pub connection: ConnectionId,
    /// The request's, which the answer repeats with its `op`.
    pub id: Value,
    pub op: String,
}

impl Caller {
    pub fn save(&self) -> snapshot::Caller {
        snapshot::Caller { connection: self.connection.0, id: self.id.clone(), op: self.op.clone() }
    }

    pub fn restore(saved: snapshot::Caller) -> Self {
        Self { connection: ConnectionId(saved.connection), id: saved.id, op: saved.op }
    }
}
