//! `logs` of several harnesses, in the order in which their lines were written.

mod follow;
mod printer;
mod stream;

use follow::Follower;
use printer::Printer;
pub use printer::{missed_words, restart_words};
use stream::Stream;

use crate::client::Client;
use crate::cmdline::{Context, output};
use crate::error::{Code, Error, Result};
use crate::protocol::Info;
use crate::protocol::request::Logs;

pub struct Selection {
    /// Full names, each once.
    pub names: Vec<String>,
    /// Those that were asked for as a whole.
    pub projects: Vec<String>,
}

impl Selection {
    pub fn of_project(project: &str, listed: &[Info]) -> Result<Self> {
        let members = listed.iter().filter(|it| it.project.as_deref() == Some(project));
        let names: Vec<String> = members.map(|it| it.name.clone()).collect();
        if names.is_empty() {
            let message = format!("{project} is not up");
            return Err(Error::new(Code::UnknownProject, message).next("run `harness up`"));
        }
        Ok(Self { names, projects: vec![project.into()] })
    }
}

/// `request` is for each of them.
pub fn print(
    context: &Context,
    mut client: Client,
    Selection { names, projects }: Selection,
    request: Logs,
    as_json: bool,
) -> Result<u8> {
    let printer = Printer { names, as_json, is_coloured: request.ansi || output::wants_colour() };
    // Nothing is added to what is stored while no server runs.
    if request.follow && !client.is_stored {
        return Follower::new(context, request, printer).run(&projects).map(|()| 0);
    }
    let mut entries = Vec::new();
    for (at, name) in printer.names.iter().enumerate() {
        let (text, close) = client.read_logs(Logs { name: name.clone(), ..request })?;
        let mut stream = Stream::new(at);
        stream.take(&text, &mut entries);
        stream.close(&close, false, &mut entries);
        if close.line > 0 {
            output::note(&format!("{name}: {}", missed_words(close.line)));
        }
    }
    printer.print(entries, true).map(|()| 0)
}
