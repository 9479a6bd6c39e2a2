//! Serves servers that do not run commands, by running them in the client.
//!
//! Such a server ignores an attach's `commands`. It ends the attach at every command key but a paste
//! or a detach, and when a shell ends. The choices are `session`'s, so the user sees no difference.

use std::os::fd::AsFd;

use super::steps::{Stay, Step};
use crate::client::Action;
use crate::error::Result;
use crate::protocol::request::{DaemonInfo, Remove};
use crate::session::{self, Command, READ_ONLY, Target};
use crate::sys::fd;
use crate::ui;

/// A removal that takes longer goes on unwatched.
const REMOVAL_PATIENCE_MS: u32 = 300;

pub fn run(stay: &mut Stay, command: Command) -> Result<Step> {
    match command {
        Command::Go(target) => go(stay, target),
        Command::New(_) | Command::Remove if stay.is_read_only() => Ok(Step::notice(READ_ONLY)),
        Command::New(_) => stay.new_shell(),
        Command::Remove => remove(stay),
        Command::Open(page) => Ok(Step::Open(page)),
        // Every server detaches and pastes by itself, and such a one has no other commands.
        _ => Ok(Step::Back(None)),
    }
}

pub fn return_from_shell(stay: &mut Stay) -> Result<Step> {
    let windows = stay.windows()?;
    Ok(Step::Attach(stay.navigation().earlier(stay.current(), &windows)))
}

fn go(stay: &mut Stay, target: Target) -> Result<Step> {
    let windows = stay.windows()?;
    let found = stay.navigation().find(&target, stay.current(), &windows);
    Ok(found.map_or_else(Step::notice, Step::Attach))
}

fn remove(stay: &mut Stay) -> Result<Step> {
    let name = stay.current().to_owned();
    let agreed = stay.show(|screen, viewer| {
        let question = session::question(Action::Remove.word(), &name, screen.cols);
        ui::confirm(screen, viewer, &question)
    })?;
    let windows = stay.windows()?;
    if !agreed || !windows.iter().any(|window| window.name == name) {
        return Ok(Step::Back(None));
    }
    // On a connection of its own, so that a late answer is never taken for another's.
    let mut aside = stay.connect()?;
    aside.request(&Remove { name, ..Remove::default() })?;
    fd::wait_readable(&[aside.as_fd()], Some(REMOVAL_PATIENCE_MS));
    // A refusal comes at once, so it comes before the answer to a second request. Whichever answer
    // is first, anything but a refusal means that the removal is done or under way.
    aside.request(&DaemonInfo {})?;
    match aside.next_response()?.outcome {
        Ok(_) => Ok(stay.move_on(&windows)),
        Err(error) => Step::after_refusal(error),
    }
}
