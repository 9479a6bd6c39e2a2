//! A connection to what is stored, for when no server is running.

use std::os::unix::net::UnixStream;
use std::thread;

use super::connection::{Client, Wants};
use crate::config::paths::Paths;
use crate::error::{Code, Context, Result};
use crate::protocol::Info;
use crate::stored::{Catalog, reader};

/// To the server, or with none running, to what is stored. `None` if there is neither.
pub fn connect_to_look(paths: &Paths, wants: Wants) -> Result<Option<Client>> {
    match Client::connect(paths, wants)? {
        None => connect_to_stored(paths),
        server => Ok(server),
    }
}

/// It answers only what looks. `None` if there is nothing to look at, or to be told.
pub fn connect_to_stored(paths: &Paths) -> Result<Option<Client>> {
    let catalog = Catalog::read(paths);
    if catalog.infos().next().is_none() && catalog.notices.is_empty() {
        return Ok(None);
    }
    let started = UnixStream::pair().and_then(|(ours, theirs)| {
        // It fails only once its client has gone.
        thread::Builder::new().spawn(move || _ = reader::serve(&catalog, &theirs))?;
        Ok(ours)
    });
    let failed = || "cannot read what is stored".into();
    let stream =
        started.or_next(Code::Internal, failed, "close some files, or end some processes")?;
    let mut client = Client::greet(stream, paths, Wants::Control)?;
    if let Some(client) = &mut client {
        client.is_stored = true;
    }
    Ok(client)
}

/// The stored harness that a NAME means, or the first of the stored session that it does.
pub fn find_stored(paths: &Paths, name: &str) -> Result<Info> {
    Catalog::read(paths).find_session(name).cloned()
}
