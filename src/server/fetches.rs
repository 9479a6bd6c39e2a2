//! What a request needs from a file system, fetched on a thread before the request is carried out.
//!
//! Meanwhile the request stays on its connection, which is not heard. So requests keep their order,
//! and after an upgrade the fetch simply begins again.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs::File;

use super::durable::Durable;
use super::harness::registry::Harnesses;
use super::reactor::{ConnectionId, Pending, Task};
use super::services::Services;
use super::storage::{Opened, Store};
use crate::config::file::Global;
use crate::config::log_file;
use crate::config::paths::Paths;
use crate::error::{Code, Error, Result};
use crate::limits::REQUEST_PATIENCE_MS;
use crate::protocol::Request;
use crate::protocol::request::{Reload, ScratchRun};

#[derive(Default)]
pub struct Fetches {
    for_requests: BTreeMap<ConnectionId, Fetch>,
    for_signal: Option<Pending<Fetched>>,
    /// A SIGHUP has come since the last fetch for one began.
    is_signalled: bool,
}

struct Fetch {
    work: Option<Pending<Result<Fetched>>>,
    deadline: u64,
    outcome: Option<Result<Fetched>>,
}

#[derive(Default)]
pub struct Fetched {
    pub log: Option<File>,
    pub global: Option<Global>,
    /// If the server did not own the state, and needs to.
    pub state: Option<Opened>,
}

type Work = Box<dyn FnOnce() -> Result<Fetched> + Send>;

fn work_for(request: &Request, store: &Store, paths: &Paths) -> Option<Work> {
    let owns_state = store.is_owned();
    match request {
        Request::ScratchRun(run) if !run.log_passed && run.log.is_some() => {
            let path = run.log.clone()?;
            Some(Box::new(move || {
                let log = Some(log_file::open_for_caller(path.path())?);
                Ok(Fetched { log, ..Fetched::default() })
            }))
        }
        Request::ProjectUp(_)
        | Request::Keep(_)
        | Request::ScratchRun(ScratchRun { keep: true, .. })
            if !owns_state =>
        {
            let socket = paths.socket.clone();
            Some(Box::new(move || {
                Ok(Fetched { state: Some(Store::open(&socket)), ..Fetched::default() })
            }))
        }
        Request::Reload(reload) => {
            let paths = Durable::paths_after(reload, paths);
            Some(Box::new(move || Ok(read_global(&paths, owns_state))))
        }
        _ => None,
    }
}

fn read_global(paths: &Paths, owns_state: bool) -> Fetched {
    let global = Global::read(paths);
    let has_harnesses = global.harnesses.as_ref().is_ok_and(|found| !found.is_empty());
    let state = (has_harnesses && !owns_state).then(|| Store::open(&paths.socket));
    Fetched { log: None, global: Some(global), state }
}

impl Fetches {
    /// Whether the connection's request must wait. If so, it gets a turn when that ends.
    pub fn holds(
        &mut self,
        connection: ConnectionId,
        request: &Request,
        store: &Store,
        services: &mut Services,
    ) -> bool {
        let task = Task::Connection(connection);
        let fetch = match self.for_requests.entry(connection) {
            Entry::Occupied(fetch) => fetch.into_mut(),
            Entry::Vacant(place) => {
                let Some(work) = work_for(request, store, &services.paths) else { return false };
                let work = Some(services.reactor.workers().run(task, work));
                let deadline = services.now() + REQUEST_PATIENCE_MS;
                place.insert(Fetch { work, deadline, outcome: None })
            }
        };
        if let Some(outcome) = Pending::take(&mut fetch.work) {
            fetch.outcome = Some(outcome);
        }
        let holds = fetch.outcome.is_none() && services.now() < fetch.deadline;
        services.reactor.schedule(task, holds.then_some(fetch.deadline));
        holds
    }

    /// For a request that is no longer held.
    pub fn take(&mut self, connection: ConnectionId) -> Result<Fetched> {
        match self.for_requests.remove(&connection) {
            Some(fetch) => fetch.outcome.unwrap_or_else(|| Err(too_slow())),
            None => Ok(Fetched::default()),
        }
    }

    pub fn forget(&mut self, connection: ConnectionId) {
        self.for_requests.remove(&connection);
    }

    /// A SIGHUP asks for a reload.
    pub fn signal(&mut self) {
        self.is_signalled = true;
    }

    /// Goes on with the reload that a signal has asked for, in the server's turn.
    pub fn advance(
        &mut self,
        durable: &mut Durable,
        harnesses: &mut Harnesses,
        services: &mut Services,
    ) {
        if !durable.is_applying()
            && let Some(Fetched { global, state, .. }) = Pending::take(&mut self.for_signal)
            && let Err(error) =
                durable.reload(Reload::default(), global, state, harnesses, services)
        {
            services.log(&error.message);
        }
        if self.for_signal.is_none() && std::mem::take(&mut self.is_signalled) {
            let paths = services.paths.clone();
            let owns_state = durable.store.is_owned();
            let work = move || read_global(&paths, owns_state);
            self.for_signal = Some(services.reactor.workers().run(Task::Server, work));
        }
    }
}

fn too_slow() -> Error {
    let seconds = REQUEST_PATIENCE_MS / 1000;
    Error::new(Code::Timeout, format!("a file system did not answer the server in {seconds} s"))
        .next("check the mounts under the config file, the state folder or the log, and try again")
}
