//! The picker's side of the other hosts: the screen of the selected row, and what keys do there.

use super::preview::Picture;
use super::screen::styled;
use crate::client::Action;
use crate::hosts::{Address, Condition, Fleet};
use crate::protocol::request::{Remove, Restart, Start, Stop};

pub struct Others<'a> {
    pub fleet: &'a mut Fleet,
    /// The selected row, and its screen so far.
    selected: Address,
    picture: Picture,
}

impl<'a> Others<'a> {
    pub fn new(fleet: &'a mut Fleet) -> Self {
        Self { fleet, selected: Address::default(), picture: Picture::default() }
    }

    /// Why a host has refused a request, if one has.
    pub fn take_refusal(&mut self) -> Option<String> {
        self.fleet.hosts.iter_mut().find_map(|host| {
            let refusal = host.refusal.take()?;
            Some(format!("{}: {refusal}", host.name()?))
        })
    }

    pub fn follow(&mut self, selected: Address) {
        if selected != self.selected {
            self.picture = Picture::default();
        }
        for host in &mut self.fleet.hosts {
            let is_watched = host.name() == selected.host.as_deref() && !selected.name.is_empty();
            host.watch(is_watched.then_some(&selected.name));
            if let Some(captured) = host.screen.take() {
                self.picture = Picture::of(&captured);
            }
        }
        self.selected = selected;
    }

    /// The selected harness's screen, or all that there is to say of the selected host.
    pub fn preview(&self, cols: usize, height: usize) -> Vec<String> {
        let host = self.fleet.hosts.iter().find(|it| it.name() == self.selected.host.as_deref());
        let Some(host) = host.filter(|_| self.selected.name.is_empty()) else {
            return self.picture.rows(cols, height);
        };
        let Condition { state, problem, next } = &host.condition;
        let keys = match state.is_failure() {
            true => "Enter logs in and opens its own picker; r tries again.",
            false => "Enter opens its own picker.",
        };
        let lines =
            [problem.clone(), next.as_ref().map(|next| format!("next: {next}")), Some(keys.into())];
        lines.iter().flatten().take(height).map(|line| styled("0", line, cols)).collect()
    }

    /// A program that starts there gets that machine's variables, so none of ours are sent.
    pub fn request(&mut self, action: Action, host: &str, name: String) {
        let Some(host) = self.fleet.host(host) else { return };
        match action {
            Action::Start => host.act(&Start { name, ..Start::default() }),
            Action::Stop => host.act(&Stop { name, ..Stop::default() }),
            Action::Restart => host.act(&Restart { name, ..Restart::default() }),
            Action::Remove => host.act(&Remove { name, ..Remove::default() }),
        }
    }
}

impl Drop for Others<'_> {
    fn drop(&mut self) {
        self.follow(Address::default());
    }
}
