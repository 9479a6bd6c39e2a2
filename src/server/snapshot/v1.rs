//! Version 1 of the format, and its migration.
//!
//! Where today's type has the same shape, it is used. The test of `tests/samples/handover-1` fails
//! when one no longer has, and then its old shape is copied here.

use std::os::fd::RawFd;

use serde::Deserialize;

use super::bulk::Bulk;
use super::descriptors::Kept;
use super::shared::{self, Caller};
use super::{harness, server, viewer};
use crate::config::bytes::Bytes;
use crate::config::definition::Definition;
use crate::config::state::{Project, Record};
use crate::error::Error;
use crate::protocol::reply::{Applied, Failure};
use crate::protocol::{Attach, Info, Trail};

#[derive(Deserialize)]
pub struct Handover {
    core: Core,
    connections: Vec<(usize, Connection)>,
    root: Bytes,
    socket: Bytes,
    config: Option<Bytes>,
    config_is_named: bool,
    open_files: u64,
    copied: Bulk,
    asker: Caller,
}

#[derive(Deserialize)]
struct Core {
    listener: Listener,
    folder_lock: Option<RawFd>,
    harnesses: Vec<(usize, Harness)>,
    durable: Durable,
    jobs: Vec<Job>,
    notices: Vec<String>,
    /// Connections and harnesses were numbered from one count.
    last_id: usize,
    umask: u32,
    started_at: u64,
    leaves_at: Option<u64>,
    had_client: bool,
    stopping: bool,
}

impl Handover {
    pub fn migrate(self) -> server::Server {
        let Self { core, root, socket, config, config_is_named, .. } = self;
        let mut kept = Kept::default();
        let mut viewers = Vec::new();
        let harnesses = core.harnesses.into_iter();
        let all = harnesses.map(|(_, harness)| harness.migrate(&mut viewers, &mut kept)).collect();
        let connections = self.connections.into_iter();
        let connections =
            connections.map(|(_, connection)| connection.migrate(&mut kept)).collect();
        server::Server {
            paths: server::Paths { root, socket, config, config_is_named },
            listener: core.listener.migrate(&mut kept),
            folder_lock: core.folder_lock.map(|lock| kept.add(&lock)),
            clients: server::Clients { last_id: core.last_id, connections },
            harnesses: server::Harnesses {
                last_id: core.last_id,
                stopping: core.stopping,
                all,
                layouts: Vec::new(),
                shelves: Vec::new(),
            },
            errands: Vec::new(),
            colours: Default::default(),
            viewers,
            durable: core.durable.migrate(core.notices, &mut kept),
            jobs: core.jobs.into_iter().map(Job::migrate).collect(),
            copied: self.copied,
            umask: core.umask,
            open_files: self.open_files,
            started_at: core.started_at,
            leaves_at: core.leaves_at,
            had_client: core.had_client,
            caller: Some(self.asker),
            keeper: None,
            viewer_order: Vec::new(),
            deaths: Vec::new(),
            binary: None,
            alerts: Default::default(),
            descriptors: kept,
        }
    }
}

#[derive(Deserialize)]
struct Channel {
    fd: RawFd,
    queue: Bytes,
    /// How much of the queue has been written.
    sent: usize,
    written: u64,
}

impl Channel {
    fn migrate(self, kept: &mut Kept) -> shared::Channel {
        let queue = without_start(self.queue.0, self.sent);
        shared::Channel { fd: kept.add(&self.fd), queue, written: self.written }
    }
}

fn without_start(mut bytes: Vec<u8>, length: usize) -> Bulk {
    bytes.drain(..length.min(bytes.len()));
    Bulk::Inline(Bytes(bytes))
}

#[derive(Deserialize)]
struct Listener {
    sockets: Vec<Channel>,
    lock: RawFd,
    identity: Option<(u64, u64)>,
}

impl Listener {
    fn migrate(self, kept: &mut Kept) -> server::Listener {
        let sockets = self.sockets.into_iter().map(|socket| socket.migrate(kept)).collect();
        server::Listener { sockets, lock: kept.add(&self.lock), identity: self.identity }
    }
}

#[derive(Deserialize)]
struct Connection {
    id: usize,
    channel: Channel,
    pid: i32,
    subscribed: bool,
    harnesses: Vec<usize>,
    passed: Option<RawFd>,
    decoder: Decoder,
    greeted: bool,
    closing: bool,
}

#[derive(Deserialize)]
struct Decoder {
    bytes: Vec<u8>,
    start: usize,
}

impl Connection {
    fn migrate(self, kept: &mut Kept) -> server::Connection {
        server::Connection {
            id: self.id,
            channel: self.channel.migrate(kept),
            pid: self.pid,
            subscribed: self.subscribed,
            stand_in: None,
            stdin: None,
            harnesses: self.harnesses,
            passed: self.passed.map(|fd| kept.add(&fd)),
            unread: without_start(self.decoder.bytes, self.decoder.start),
            greeted: self.greeted,
            closing: self.closing,
        }
    }
}

#[derive(Deserialize)]
struct Durable {
    store: Store,
    scrollback: usize,
    projects: Vec<Project>,
    path: Option<Bytes>,
    records: Vec<Record>,
}

#[derive(Deserialize)]
struct Store {
    owned: Option<(Bytes, RawFd)>,
    problem: Option<String>,
    dirty: bool,
    last_write: u64,
    written: String,
}

impl Durable {
    fn migrate(self, notices: Vec<String>, kept: &mut Kept) -> server::Durable {
        let Self { store, scrollback, projects, path, records } = self;
        let Store { owned, problem, dirty, last_write, written } = store;
        let owned = owned.map(|(folder, lock)| (folder, kept.add(&lock)));
        let store = server::Store { owned, problem, dirty, last_write, written };
        server::Durable { store, scrollback, notices, projects, path, records, unsaved: Vec::new() }
    }
}

#[derive(Deserialize)]
struct Job {
    asker: Caller,
    awaited: Vec<usize>,
    answer: Option<Answer>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Answer {
    Applied {
        name: Option<String>,
        added: Vec<String>,
        removed: Vec<String>,
        changed: Vec<String>,
        harnesses: Vec<Info>,
        failures: Vec<Failure>,
    },
    Removed {
        name: String,
    },
}

impl Job {
    fn migrate(self) -> server::Job {
        let answer = match self.answer {
            None => server::Answer::Info,
            Some(Answer::Removed { name }) => server::Answer::Removed(name),
            Some(Answer::Applied { name, added, removed, changed, harnesses, failures }) => {
                let warning = None;
                let applied =
                    Applied { name, added, removed, changed, harnesses, failures, warning };
                server::Answer::Applied(applied)
            }
        };
        server::Job { caller: self.asker, awaited: self.awaited, answer }
    }
}

#[derive(Deserialize)]
struct Harness {
    provenance: harness::Owner,
    standing: harness::Registration,
    label: Option<String>,
    definition: Definition,
    outdated: Option<Definition>,
    inheritance: harness::Environment,
    scratch_dir: Bytes,
    stopped_by_user: bool,
    life: harness::Lifecycle,
    console: Console,
    failure: Option<Error>,
    pid: Option<i32>,
    reaped: Option<i32>,
    session: i32,
    sweep: Option<harness::Sweep>,
    started_at: Option<u64>,
}

#[derive(Deserialize)]
struct Console {
    id: usize,
    name: String,
    pty: Option<Channel>,
    device: u64,
    revision: u64,
    attention: bool,
    last_output: u64,
    last_send: u64,
    held_for: Option<usize>,
    piped_to: Option<usize>,
    logs: Logs,
    viewers: Vec<Viewer>,
    agent_link: Bytes,
    input: harness::Input,
    readers: Vec<harness::Reader>,
    waiters: Vec<Waiter>,
    tokens: Vec<(String, Option<u64>)>,
}

#[derive(Deserialize)]
struct Logs {
    user: Option<Channel>,
    durable: Option<RotatingFile>,
    problem: Option<String>,
}

#[derive(Deserialize)]
struct RotatingFile {
    path: Bytes,
}

impl Harness {
    /// Its viewers go to the server's list.
    fn migrate(self, viewers: &mut Vec<viewer::Viewer>, kept: &mut Kept) -> harness::Harness {
        let Self { console, session, pid, reaped, sweep, .. } = self;
        viewers.extend(console.viewers.into_iter().map(|viewer| viewer.migrate(console.id, kept)));
        let source = console.pty.map(|pty| {
            let pty = pty.migrate(kept);
            let device = console.device;
            harness::Source::Process(harness::Process {
                pty,
                device,
                session,
                pid,
                reaped,
                sweep,
                number: 0,
                suspended: false,
            })
        });
        harness::Harness {
            turn: Default::default(),
            readiness: Default::default(),
            owner: self.provenance,
            session: None,
            place: None,
            registration: self.standing,
            label: self.label,
            renamed_from: None,
            hangs_up: false,
            kept: None,
            conversation: None,
            resuming: None,
            definition: self.definition,
            outdated: self.outdated,
            environment: self.inheritance,
            scratch_dir: self.scratch_dir,
            agent_link: console.agent_link,
            stopped_by_user: self.stopped_by_user,
            life: self.life,
            failure: self.failure,
            // Version 1 leaves that to a child, which goes on by itself.
            removing: None,
            started_at: self.started_at,
            runs: 0,
            starting: None,
            callers: Vec::new(),
            console: harness::Console {
                timeline: Default::default(),
                id: console.id,
                name: console.name,
                source,
                revision: console.revision,
                attention: console.attention,
                last_output: console.last_output,
                last_send: console.last_send,
                held_for: console.held_for,
                piped_to: console.piped_to,
                exec_by: None,
                is_untouched: false,
                logs: harness::Logs {
                    user: console.logs.user.map(|log| log.migrate(kept)),
                    durable: console.logs.durable.map(|log| log.path),
                    problem: console.logs.problem,
                    ..harness::Logs::default()
                },
                input: console.input,
                readers: console.readers,
                waiters: console.waiters.into_iter().map(Waiter::migrate).collect(),
                tokens: console.tokens,
                screen: harness::ScreenState::default(),
                backlog: harness::Backlog::default(),
                needs_reset: false,
                texts: Vec::new(),
                activity: Default::default(),
            },
        }
    }
}

#[derive(Deserialize)]
struct Waiter {
    asker: Caller,
    until: harness::Until,
    deadline: Option<u64>,
    /// The program's status.
    ended: Option<i32>,
}

impl Waiter {
    fn migrate(self) -> harness::Waiter {
        let Self { asker, until, deadline, ended } = self;
        harness::Waiter { caller: asker, until, deadline, has_ended: ended.is_some(), code: ended }
    }
}

#[derive(Deserialize)]
struct Viewer {
    connection: usize,
    options: Attach,
    tty: Channel,
    size: [u16; 4],
    attached_at: u64,
    keys: viewer::Keys,
    queries: viewer::Queries,
    silent: bool,
    ending: Option<viewer::Ending>,
    answers: Vec<u8>,
    view: viewer::Mode,
    top_line: u64,
    wants_skip: bool,
}

impl Viewer {
    fn migrate(self, shows: usize, kept: &mut Kept) -> viewer::Viewer {
        let Self { size, view: mode, top_line, wants_skip, silent, queries, answers, .. } = self;
        viewer::Viewer {
            connection: self.connection,
            shows,
            layout: None,
            size: None,
            has_status: false,
            has_second_status: false,
            is_status_on_top: false,
            relayed: Vec::new(),
            detaches_by: None,
            graphics: Default::default(),
            options: self.options,
            tty: self.tty.migrate(kept),
            attached_at: self.attached_at,
            keys: self.keys,
            view: viewer::View {
                size,
                mode,
                top_line,
                wants_skip,
                silent,
                queries,
                answers,
                divider: None,
                lacks: 0,
                has_kitty_images: false,
            },
            trail: Trail::default(),
            dialog: None,
            ending: self.ending,
        }
    }
}
