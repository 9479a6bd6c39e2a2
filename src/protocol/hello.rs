//! The first message from each side.

use serde::{Deserialize, Serialize};

pub const PROTO_VERSION: &str = "1.0";
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Begins the one notice that tells of no fault. Released servers send the same words.
pub const ALSO_STARTED: &str = "also started with the server";

/// The capability of a server that has serial lines.
const SERIAL: &str = "serial";
/// And of one that takes a process as the stand-in for a session.
const STAND_IN: &str = "stand_in";
/// And of one that knows `env`, `depends_on` and `ready`, and can bring up part of a project.
const DEPENDENCIES: &str = "dependencies";
const KEEP: &str = "keep";
/// All that `daemon stdio` can do while no server runs.
const STORED: &str = "stored";

pub fn same_major(version: &str) -> bool {
    version.split('.').next() == PROTO_VERSION.split('.').next()
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ClientHello {
    pub proto_version: String,
    /// Only for whoever watches the wire; the server does not read it.
    #[serde(skip_deserializing)]
    pub client_version: String,
    pub wants: Vec<String>,
}

impl ClientHello {
    pub fn new(wants_events: bool) -> Self {
        let wants: &[&str] = if wants_events { &["control", "events"] } else { &["control"] };
        Self {
            proto_version: PROTO_VERSION.into(),
            client_version: VERSION.into(),
            wants: wants.iter().map(|&want| want.into()).collect(),
        }
    }

    pub fn wants_events(&self) -> bool {
        self.wants.iter().any(|want| want == "events")
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ServerHello {
    pub capabilities: Vec<String>,
    pub daemon_version: String,
    /// What the server has to tell the client that started it.
    pub notices: Vec<String>,
    /// The keeper's, by which a client knows a new loop of the same server.
    pub pid: Option<u32>,
    pub proto_version: String,
}

impl ServerHello {
    fn has(&self, capability: &str) -> bool {
        self.capabilities.iter().any(|it| it == capability)
    }

    pub fn has_serial(&self) -> bool {
        self.has(SERIAL)
    }

    pub fn has_stand_ins(&self) -> bool {
        self.has(STAND_IN)
    }

    pub fn has_dependencies(&self) -> bool {
        self.has(DEPENDENCIES)
    }

    pub fn has_keep(&self) -> bool {
        self.has(KEEP)
    }

    pub fn is_of_no_server(&self) -> bool {
        self.capabilities == [STORED]
    }

    pub fn of_no_server() -> Self {
        Self { capabilities: vec![STORED.into()], pid: None, ..Self::new(Vec::new(), 0) }
    }

    pub fn new(notices: Vec<String>, pid: u32) -> Self {
        let capabilities = [
            "control",
            "events",
            "attach",
            "scratch",
            "projects",
            "scripts",
            "upgrade",
            "activity",
            SERIAL,
            STAND_IN,
            DEPENDENCIES,
            KEEP,
        ];
        Self {
            capabilities: capabilities.map(String::from).into(),
            daemon_version: VERSION.into(),
            notices,
            pid: Some(pid),
            proto_version: PROTO_VERSION.into(),
        }
    }
}
