//! A client that speaks the protocol by hand, as a script would.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;

use serde_json::{Value, json};

use super::{DEADLINE, Host};

pub struct Wire(pub UnixStream);

impl Wire {
    pub fn connect(host: &Host) -> Self {
        Self::over(UnixStream::connect(host.socket()).unwrap())
    }

    pub fn over(stream: UnixStream) -> Self {
        stream.set_read_timeout(Some(DEADLINE)).unwrap();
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
        self.0.write_all(&[&length[..], &[kind], payload].concat()).unwrap();
    }

    /// A frame's type and JSON; `None` once the other side has closed.
    pub fn receive(&mut self) -> Option<(u8, Value)> {
        let mut length = [0; 4];
        if let Err(error) = self.0.read_exact(&mut length) {
            assert_ne!(
                error.kind(),
                std::io::ErrorKind::WouldBlock,
                "timed out waiting for a frame"
            );
            return None;
        }
        let mut frame = vec![0; u32::from_be_bytes(length) as usize];
        self.0.read_exact(&mut frame).ok()?;
        Some((frame[0], serde_json::from_slice(&frame[1..]).unwrap_or_default()))
    }

    pub fn call(&mut self, request: Value) -> (u8, Value) {
        self.send(2, &request);
        self.receive().unwrap()
    }
}
