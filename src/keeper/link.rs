//! Messages on the socket between the keeper and the loop. Neither side ever waits for the other.
//!
//! A message is three big-endian u32s, a head of JSON and any bytes. The numbers are the lengths of
//! those two and the count of descriptors, which travel with the first byte.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::sys::{fd, socket};

const PREFIX_BYTES: usize = 12;

/// What comes with a message's head.
#[derive(Default)]
pub struct Record {
    pub bytes: Vec<u8>,
    pub fds: Vec<OwnedFd>,
}

pub struct Message<T> {
    pub head: T,
    /// `None` if its descriptors did not come, because either side had too many open.
    pub record: Option<Record>,
}

pub struct Link<S> {
    socket: S,
    unsent: VecDeque<Record>,
    /// How much of the first of those has been written.
    sent: usize,
    /// What has come of the next message.
    partial: Record,
}

/// All of a message that comes before its bytes.
fn start_of(head: &impl Serialize, bytes: usize, fds: usize) -> Vec<u8> {
    let head = serde_json::to_vec(head).unwrap_or_default();
    let prefix = [head.len(), bytes, fds].map(|it| (it as u32).to_be_bytes());
    [prefix.as_flattened(), &head].concat()
}

impl<S: AsFd> Link<S> {
    /// `partial` and `unsent` are what an earlier build had left in the middle.
    pub fn new(socket: S, partial: Vec<u8>, unsent: Vec<u8>) -> Self {
        let unsent = (!unsent.is_empty()).then(|| Record { bytes: unsent, fds: Vec::new() });
        let partial = Record { bytes: partial, fds: Vec::new() };
        Self { socket, unsent: unsent.into_iter().collect(), sent: 0, partial }
    }

    pub fn socket(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }

    pub fn is_backed_up(&self) -> bool {
        !self.unsent.is_empty()
    }

    pub fn partial(&self) -> &[u8] {
        &self.partial.bytes
    }

    /// Only for a side that sends no descriptors.
    pub fn unsent(&self) -> Vec<u8> {
        self.unsent.iter().flat_map(|record| &record.bytes).skip(self.sent).copied().collect()
    }

    /// The descriptors need stay open only for this call.
    pub fn send(&mut self, head: &impl Serialize, bytes: &[u8], fds: &[RawFd]) {
        let mut bytes = [&start_of(head, bytes.len(), fds.len()), bytes].concat();
        let sent = if self.is_backed_up() { 0 } else { self.write(&bytes, fds) };
        if sent < bytes.len() {
            bytes.drain(..sent);
            // If a copy cannot be had, the other side finds too few.
            let waiting = if sent == 0 { fds } else { &[] };
            let fds = waiting.iter().filter_map(|&number| fd::duplicate(number).ok()).collect();
            self.unsent.push_back(Record { bytes, fds });
        }
    }

    /// Queues a message whose bytes are too many to copy.
    pub fn send_later(&mut self, head: &impl Serialize, bytes: Vec<u8>) {
        let parts = [start_of(head, bytes.len(), 0), bytes];
        self.unsent.extend(parts.map(|bytes| Record { bytes, fds: Vec::new() }));
    }

    pub fn flush(&mut self) {
        self.flush_some(usize::MAX);
    }

    /// Returns how many bytes it wrote.
    pub fn flush_some(&mut self, most: usize) -> usize {
        let mut written = 0;
        while let Some(record) = self.unsent.front().filter(|_| written < most) {
            let fds: Vec<RawFd> = record.fds.iter().map(AsRawFd::as_raw_fd).collect();
            let rest = &record.bytes[self.sent..];
            let piece = &rest[..rest.len().min(most - written)];
            let count = self.write(piece, if self.sent == 0 { &fds } else { &[] });
            written += count;
            self.sent += count;
            if self.sent == record.bytes.len() {
                self.unsent.pop_front();
                self.sent = 0;
            } else if count == 0 {
                break;
            }
        }
        written
    }

    /// A failure is tried again later. If the other side has gone, a read finds that out.
    fn write(&self, bytes: &[u8], fds: &[RawFd]) -> usize {
        socket::send_with_fds(self.socket(), bytes, fds).unwrap_or(0)
    }

    /// The next whole message. It is an error when the other side has gone.
    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<Option<Message<T>>> {
        loop {
            // Never past the message's end, so that descriptors are known to be its own.
            if !self.fill(PREFIX_BYTES)? {
                return Ok(None);
            }
            let number =
                |at: usize| u32::from_be_bytes(self.partial.bytes.as_chunks().0[at]) as usize;
            let [head_length, length, count] = [0, 1, 2].map(number);
            let start = PREFIX_BYTES + head_length;
            if !self.fill(start + length)? {
                return Ok(None);
            }
            let mut record = std::mem::take(&mut self.partial);
            if let Ok(head) = serde_json::from_slice(&record.bytes[PREFIX_BYTES..start]) {
                record.bytes.drain(..start);
                return Ok(Some(Message {
                    head,
                    record: (record.fds.len() == count).then_some(record),
                }));
            }
        }
    }

    /// Returns whether that much of the message has come.
    fn fill(&mut self, length: usize) -> io::Result<bool> {
        let Record { bytes, fds } = &mut self.partial;
        let mut buffer = [0; 16 * 1024];
        bytes.reserve_exact(length.saturating_sub(bytes.len()));
        while bytes.len() < length {
            let room = buffer.len().min(length - bytes.len());
            match socket::receive_with_fds(self.socket.as_fd(), &mut buffer[..room], fds) {
                Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
                Ok(count) => bytes.extend_from_slice(&buffer[..count]),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(false),
                Err(error) => return Err(error),
            }
        }
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::os::unix::net::UnixStream;

    use super::*;

    #[test]
    fn messages_keep_their_order_bytes_and_descriptors_through_a_full_socket() {
        let [mut near, mut far] = <[UnixStream; 2]>::from(UnixStream::pair().unwrap()).map(|end| {
            end.set_nonblocking(true).unwrap();
            Link::new(end, Vec::new(), Vec::new())
        });
        let length = |number: usize| number * 100_000;
        for number in 0..8_usize {
            let file = File::open("/dev/null").unwrap();
            near.send(
                &number,
                &vec![number as u8; length(number)],
                &vec![file.as_raw_fd(); number % 3],
            );
            near.send(&"from a later build", b"", &[file.as_raw_fd()]);
        }
        assert!(near.is_backed_up());
        let mut received = Vec::new();
        for _ in 0..10_000 {
            near.flush();
            if let Some(Message::<usize> { head, record }) = far.receive().unwrap() {
                let Record { bytes, fds } = record.unwrap();
                assert!(bytes == vec![head as u8; length(head)] && fds.len() == head % 3);
                received.push(head);
            }
        }
        assert_eq!(received, [0, 1, 2, 3, 4, 5, 6, 7]);
        drop(near);
        assert!(far.receive::<usize>().is_err());
    }
}
