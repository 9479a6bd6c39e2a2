//! A client that speaks the protocol by hand, as a script would.

use std::io::{ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::{DEADLINE, Host, Task};

pub struct Wire(pub UnixStream);

impl Wire {
    #[track_caller]
    pub fn connect(host: &Host) -> Self {
        Self::try_connect(host.socket()).unwrap()
    }

    #[track_caller]
    pub fn try_connect(socket: PathBuf) -> std::io::Result<Self> {
        // A connect blocks while the server's backlog is full.
        Task::start(|| UnixStream::connect(socket)).finish("a connection").map(Self::over)
    }

    pub fn over(stream: UnixStream) -> Self {
        stream.set_read_timeout(Some(DEADLINE)).unwrap();
        stream.set_write_timeout(Some(DEADLINE)).unwrap();
        Self(stream)
    }

    pub fn greeted(host: &Host, wants: &[&str]) -> Self {
        let mut wire = Self::connect(host);
        wire.send(1, &json!({ "proto_version": "1.0", "client_version": "test", "wants": wants }));
        assert_eq!(wire.receive().unwrap().0, 1);
        wire
    }

    pub fn send(&mut self, kind: u8, message: &Value) {
        self.send_bytes(kind, message.to_string().as_bytes());
    }

    pub fn send_bytes(&mut self, kind: u8, payload: &[u8]) {
        let length = (payload.len() as u32 + 1).to_be_bytes();
        self.0
            .write_all(&[&length[..], &[kind], payload].concat())
            .expect("the other side should take a frame");
    }

    /// A frame's type and JSON; `None` once the other side has closed.
    #[track_caller]
    pub fn receive(&mut self) -> Option<(u8, Value)> {
        let (kind, payload) = self.receive_bytes()?;
        Some((kind, serde_json::from_slice(&payload).unwrap_or_default()))
    }

    #[track_caller]
    pub fn receive_bytes(&mut self) -> Option<(u8, Vec<u8>)> {
        let mut length = [0; 4];
        self.fill(&mut length, "a frame")?;
        let mut frame = vec![0; u32::from_be_bytes(length) as usize];
        self.fill(&mut frame, "the rest of a frame")?;
        Some((frame.remove(0), frame))
    }

    #[track_caller]
    fn fill(&mut self, buffer: &mut [u8], what: &str) -> Option<()> {
        match self.0.read_exact(buffer) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                panic!("timed out waiting for {what}")
            }
            outcome => outcome.ok(),
        }
    }

    #[track_caller]
    pub fn call(&mut self, request: Value) -> (u8, Value) {
        self.send(2, &request);
        self.receive().unwrap()
    }
}
